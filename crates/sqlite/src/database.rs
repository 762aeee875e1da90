//! Read-only access to a database that may be damaged, or not what it claims.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use kerntime_trace::Error;
use rusqlite::{Connection, OpenFlags, Row};

pub(crate) struct Database {
    connection: Connection,
    path: PathBuf,
    /// Real tables only: a view could run for ever.
    tables: Vec<String>,
    rows_read: Cell<u64>,
    max_rows: u64,
}

/// One row. A value that is missing or of the wrong type is `None`.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a>(&'a Row<'a>);

impl<'a> Values<'a> {
    pub fn integers<const N: usize>(self) -> [Option<i64>; N] {
        std::array::from_fn(|column| self.0.get_ref(column).ok()?.as_i64().ok())
    }

    pub fn text(self, column: usize) -> Option<std::borrow::Cow<'a, str>> {
        let bytes = self.0.get_ref(column).ok()?.as_bytes().ok()?;
        Some(encoding_rs::UTF_8.decode_without_bom_handling(bytes).0)
    }
}

impl Database {
    pub fn open(path: &Path, max_rows: u64) -> Result<Self, Error> {
        // `immutable` keeps SQLite from locking the file or leaving a journal beside it.
        let bytes = std::path::absolute(path)?.into_os_string().into_encoded_bytes();
        let uri = format!(
            "file:{}?immutable=1",
            String::from_iter(bytes.iter().map(|byte| format!("%{byte:02x}")))
        );
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        // Otherwise each value takes a lock.
        let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri, flags).map_err(damaged)?;
        let tables = texts(
            &connection,
            "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
        )?;
        Ok(Self { connection, path: path.to_owned(), tables, rows_read: Cell::new(0), max_rows })
    }

    /// For another thread.
    pub fn open_again(&self) -> Result<Self, Error> {
        Self::open(&self.path, self.max_rows)
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(String::as_str)
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table == name)
    }

    pub fn rows_read(&self) -> u64 {
        self.rows_read.get()
    }

    pub fn count_rows(&self, more: u64) -> Result<(), Error> {
        self.rows_read.update(|count| count + more);
        if self.rows_read.get() > self.max_rows {
            return Err(Error::TooManyEvents { limit: self.max_rows });
        }
        Ok(())
    }

    /// Visits the rows of `table`, if there is one. The first `required` columns must exist.
    pub fn each(
        &self,
        table: &str,
        columns: &[&str],
        required: usize,
        mut visit: impl FnMut(Values),
    ) -> Result<(), Error> {
        if !self.has_table(table) {
            return Ok(());
        }
        let quoted = table.replace('\'', "''");
        let present =
            texts(&self.connection, &format!("SELECT name FROM pragma_table_info('{quoted}')"))?;
        let has = |column: &str| present.iter().any(|name| name == column);
        if let Some(missing) = columns[..required].iter().find(|column| !has(column)) {
            return Err(Error::Database(format!(
                "{table} has no column `{missing}`; export it again"
            )));
        }
        let selected = columns
            .iter()
            .map(|column| if has(column) { format!("\"{column}\"") } else { "NULL".to_owned() });
        let query = format!("SELECT {} FROM '{quoted}'", Vec::from_iter(selected).join(", "));
        let mut statement = self.connection.prepare(&query).map_err(damaged)?;
        let mut rows = statement.query([]).map_err(damaged)?;
        while let Some(row) = rows.next().map_err(damaged)? {
            self.count_rows(1)?;
            visit(Values(row));
        }
        Ok(())
    }
}

fn texts(connection: &Connection, query: &str) -> Result<Vec<String>, Error> {
    let mut statement = connection.prepare(query).map_err(damaged)?;
    statement.query_map([], |row| row.get(0)).and_then(Iterator::collect).map_err(damaged)
}

fn damaged(error: rusqlite::Error) -> Error {
    Error::Database(format!("{error}; copy or export it again"))
}
