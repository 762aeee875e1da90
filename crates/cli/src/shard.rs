//! `--shard`: which share of some work this process does.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

const MAX_SHARDS: u64 = 1_000_000;

/// Each launcher's variables for a task's number and for the count of tasks. MPI's come first:
/// under `mpirun` in an allocation, Slurm's describe MPI's daemons.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Share `index` of `count`, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Shard {
    /// The value parser of `--shard`: `I/N`, or `auto` to ask the scheduler.
    pub fn parse(text: &str) -> Result<Self> {
        if text == "auto" {
            return Self::of_scheduler(&|name| std::env::var(name).ok());
        }
        let number = |text: &str| text.trim().parse().ok();
        let numbers = text.split_once('/').and_then(|(i, n)| number(i).zip(number(n)));
        let (index, count) = numbers.context("expected I/N, such as 0/4, or auto")?;
        Self::new(index, count)
    }

    fn new(index: u64, count: u64) -> Result<Self> {
        ensure!((1..=MAX_SHARDS).contains(&count), "there can be 1 to {MAX_SHARDS} shards");
        ensure!(index < count, "shards count from 0, so the last of {count} is {}", count - 1);
        Ok(Self { index: index as usize, count: count as usize })
    }

    /// Tasks that are launched within a job array divide their element's share.
    fn of_scheduler(variables: Variables) -> Result<Self> {
        let mut launchers = LAUNCHERS.iter().map(|&names| Self::of_tasks(names, variables));
        let tasks = launchers.find_map(Result::transpose).transpose()?;
        match (Self::of_array(variables)?, tasks) {
            (Some(element), Some(task)) => Self::new(
                element.index as u64 * task.count as u64 + task.index as u64,
                element.count as u64 * task.count as u64,
            ),
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (None, None) => Self::of_tasks(("SLURM_PROCID", "SLURM_NTASKS"), variables)?.context(
                "no variable of Slurm or MPI is set; run it under srun, mpirun or a job array, \
                 or give I/N",
            ),
        }
    }

    fn of_tasks((index, count): (&str, &str), variables: Variables) -> Result<Option<Self>> {
        let numbers = number(index, variables)?.zip(number(count, variables)?);
        numbers.map(|(index, count)| Self::new(index, count)).transpose()
    }

    fn of_array(variables: Variables) -> Result<Option<Self>> {
        let of = |part| number(&format!("SLURM_ARRAY_TASK_{part}"), variables);
        let Some((id, count)) = of("ID")?.zip(of("COUNT")?) else { return Ok(None) };
        let (first, stride) = (of("MIN")?.unwrap_or(0), of("STEP")?.unwrap_or(1).max(1));
        let position = |id: u64| id.checked_sub(first).map(|beyond| beyond / stride);
        let last = of("MAX")?.map_or(count.checked_sub(1), position);
        match position(id) {
            Some(index) if last == count.checked_sub(1) => Self::new(index, count).map(Some),
            _ => bail!("the job array has gaps; use a range such as --array=0-15, or give I/N"),
        }
    }
}

fn number(name: &str, variables: Variables) -> Result<Option<u64>> {
    let text = variables(name).filter(|text| !text.is_empty());
    text.map(|text| text.parse().ok().with_context(|| format!("{name} is not a number; give I/N")))
        .transpose()
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn under(environment: &str) -> String {
        let environment = environment.replace("ARRAY_", "SLURM_ARRAY_TASK_");
        let variables = |name: &str| {
            let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|&(key, _)| key == name).map(|(_, value)| value.to_owned())
        };
        Shard::of_scheduler(&variables).map_or_else(|error| error.to_string(), |it| it.to_string())
    }

    #[test]
    fn schedulers_are_understood() {
        let srun = "SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2";
        for (environment, expected) in [
            (srun, "1/2"),
            ("SLURM_PROCID=3 SLURM_NTASKS=8", "3/8"),
            ("PMI_RANK=2 PMI_SIZE=3", "2/3"),
            (&format!("{srun} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6"), "5/6"),
            (
                "ARRAY_ID=4 ARRAY_COUNT=4 ARRAY_MIN=1 ARRAY_MAX=4 SLURM_PROCID=0 SLURM_NTASKS=2",
                "3/4",
            ),
            ("ARRAY_ID=4 ARRAY_COUNT=4 ARRAY_MIN=0 ARRAY_MAX=6 ARRAY_STEP=2", "2/4"),
            (&format!("{srun} ARRAY_ID=2 ARRAY_COUNT=3"), "5/6"),
            ("ARRAY_ID=1 ARRAY_COUNT=3 ARRAY_MIN=0 ARRAY_MAX=7", "has gaps"),
            ("PMI_RANK=x PMI_SIZE=3", "PMI_RANK is not a number"),
            ("", "no variable"),
        ] {
            assert!(under(environment).contains(expected), "{environment}: {}", under(environment));
        }
    }

    #[test]
    fn only_a_share_that_exists_is_taken() {
        assert_eq!(Shard::parse("3/4").unwrap(), Shard { index: 3, count: 4 });
        for text in ["4/4", "0/0", "-1/4", "1", "1/2/3", "0/1000001"] {
            assert!(Shard::parse(text).is_err(), "{text}");
        }
    }
}
