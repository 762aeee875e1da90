//! What several passes need of one GPU. The first to ask works it out, and any other waits for that.

use std::sync::OnceLock;

use kerntime_joined::{Gpu, GpuWindow, Joined};

use crate::{OperatorCalls, Step, device};

pub(crate) struct GpuFacts<'a> {
    pub joined: &'a Joined,
    pub gpu: &'a Gpu,
    pub window: &'a GpuWindow,
    steps: OnceLock<Vec<Step>>,
    calls: OnceLock<OperatorCalls>,
}

impl<'a> GpuFacts<'a> {
    pub fn new(gpu: &'a Gpu, window: &'a GpuWindow, joined: &'a Joined) -> Self {
        Self { joined, gpu, window, steps: OnceLock::new(), calls: OnceLock::new() }
    }

    pub fn steps(&self) -> &[Step] {
        self.steps.get_or_init(|| device::steps(self.gpu, self.window, self.joined))
    }

    pub fn calls(&self) -> &OperatorCalls {
        self.calls.get_or_init(|| OperatorCalls::new(self.gpu, self.joined))
    }
}
