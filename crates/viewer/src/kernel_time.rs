//! The view of where kernel time goes, with what only a trace's events can add to it.

use kerntime_analysis::{Allocation, Flame, MemoryPeak};
use kerntime_render::html::kernel_time::{FromEvents, draw};

use crate::Session;
use crate::timeline::EventId;

impl Session {
    /// `stack` is that of the flame graph's frame to zoom to.
    pub(crate) fn kernel_time(
        &mut self,
        trace: usize,
        device: Option<i64>,
        stack: &str,
    ) -> Result<String, String> {
        let gpu = self.gpu(trace, device)?;
        if self.entry_of(trace).is_none() {
            let analysis = &self.trace(trace)?.analysis;
            return Ok(self.mark_if_stated(trace)
                + &draw(analysis, &analysis.devices[gpu], trace, None, stack));
        }
        let events = self.events(&[trace])?.remove(0);
        let (joined, device) = (&events.joined, &events.analysis.devices[gpu]);
        let windows = joined.windows().map_err(|error| error.to_string())?;
        let flame = &Flame::new(&joined.gpus[gpu], &windows[gpu].union, joined);

        let id =
            |it: &Allocation| Some(EventId::Event(it.thread.index(), it.event? as u32).to_string());
        let rows = device.memory.iter().flat_map(|it| &it.live_at_peak).flat_map(|it| &it.rows);
        let memory = rows.clone().next().and_then(|_| MemoryPeak::new(device.device, joined));
        let live = rows.map(|row| {
            let mut live = memory.as_ref()?.live.iter();
            id(live.find(|it| it.operator == row.operator && it.module == row.module)?)
        });
        let (peak, live) = (memory.as_ref().and_then(|it| id(&it.peak)), live.collect());
        Ok(draw(&events.analysis, device, trace, Some(FromEvents { flame, peak, live }), stack))
    }
}
