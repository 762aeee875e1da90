//! A flame graph of kernel time, zoomed to one of its frames.

use kerntime_analysis::{Flame, FrameKind};

use super::Align::{Left, Right};
use super::chart::{Chart, Frame, Plot};
use super::{Cell, GpuId, Table, Target};
use crate::units::{count, counted, duration, percent_of};

/// A narrower frame would be under a pixel.
const NARROWEST: f64 = 0.001;
const ALL: &str = "All kernels in the window";

pub(crate) struct Zoomed<'a> {
    gpu: GpuId,
    /// From the root to the frame that fills the width.
    path: Vec<&'a Flame>,
}

impl<'a> Zoomed<'a> {
    /// As far along `stack` as the graph goes.
    pub fn new(root: &'a Flame, stack: &str, gpu: GpuId) -> Self {
        let mut names = stack.split(';');
        let next = |frame: &&'a Flame| {
            let name = names.next()?;
            frame.children.iter().find(|it| it.name == name)
        };
        Self { gpu, path: std::iter::successors(Some(root), next).collect() }
    }

    fn focus(&self) -> &'a Flame {
        self.path[self.path.len() - 1]
    }

    /// Such as "aten::mm: 3.20 ms in 40 kernels, 12.0% of kernel time".
    pub fn summary(&self) -> String {
        self.describe(self.focus())
    }

    /// The work of the frame that fills the width, unless that is all.
    pub fn target(&self) -> Option<Target> {
        (self.path.len() > 1).then(|| self.work(&self.path))
    }

    fn work(&self, path: &[&Flame]) -> Target {
        Target::Row { gpu: self.gpu, selector: format!("stack:{}", stack(path)) }
    }

    fn describe(&self, frame: &Flame) -> String {
        let (time, kernels) = (duration(frame.total_ns), counted(frame.count as usize, "kernel"));
        match percent_of(frame.total_ns, self.path[0].total_ns) {
            _ if std::ptr::eq(frame, self.path[0]) => format!("{ALL}: {time} in {kernels}"),
            share => format!("{}: {time} in {kernels}, {share} of kernel time", frame.name),
        }
    }

    pub fn chart(&self) -> Chart {
        let above = (1..self.path.len()).map(|end| self.frame(&self.path[..end], 0.0, 1.0));
        let mut frames = Vec::from_iter(above);
        self.add(&mut self.path.clone(), 0.0, 1.0, &mut frames);
        Chart { title: "Kernel time by module and operator".to_owned(), plot: Plot::Flame(frames) }
    }

    fn add(&self, path: &mut Vec<&'a Flame>, mut from: f64, width: f64, frames: &mut Vec<Frame>) {
        frames.push(self.frame(path, from, width));
        for child in &path[path.len() - 1].children {
            let width = child.total_ns as f64 / self.focus().total_ns.max(1) as f64;
            if width >= NARROWEST {
                path.push(child);
                self.add(path, from, width, frames);
                path.pop();
            }
            from += width;
        }
    }

    fn frame(&self, path: &[&Flame], from: f64, width: f64) -> Frame {
        let own = path[path.len() - 1];
        Frame {
            name: if path.len() == 1 { ALL } else { &own.name }.to_owned(),
            tooltip: self.describe(own),
            class: match own.kind {
                _ if path.len() < self.path.len() || path.len() == 1 => "frame-above",
                FrameKind::Module => "frame-module",
                FrameKind::Operator => "frame-operator",
                FrameKind::Kernel => "frame-kernel",
            },
            depth: path.len() - 1,
            from,
            width,
            target: Target::Frame { gpu: self.gpu, stack: stack(path) },
        }
    }

    /// The frames where the graph first branches, for the keyboard and for exact figures.
    pub fn table(&self, listed: usize) -> Table {
        let mut path = self.path.clone();
        while let [only] = &path[path.len() - 1].children[..]
            && !only.children.is_empty()
        {
            path.push(only);
        }
        let parent = path[path.len() - 1];
        let children = parent.children.iter().take(listed);
        let rows = children.clone().map(|it| {
            let share = percent_of(it.total_ns, self.path[0].total_ns);
            let name = Cell::Name(it.name.clone(), 50);
            [name, count(it.count).into(), duration(it.total_ns).into(), share.into()]
        });
        let targets = children.map(|it| Some(self.work(&[&path[..], &[it]].concat())));
        let within = if path.len() == 1 {
            "Outermost".to_owned()
        } else {
            format!("In {:.40}", parent.name)
        };
        let title = match parent.children.len() {
            all if all > listed => format!("{within}: {listed} of {}", count(all as u64)),
            _ => within,
        };
        let columns = [(&*title, Left), ("Kernels", Right), ("Total", Right), ("Share", Right)];
        Table { targets: targets.collect(), ..Table::new(columns, rows) }
    }
}

fn stack(path: &[&Flame]) -> String {
    Vec::from_iter(path[1..].iter().map(|frame| &*frame.name)).join(";")
}
