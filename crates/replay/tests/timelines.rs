//! Each kind of edge on a timeline that is short enough to check by eye, and the laws on random ones.

use kerntime_joined::{Joined, Settings};
use kerntime_replay::{Arrival, Change, Graph, Retiming, Steps};
use kerntime_trace::Span;
use serde_json::{Value, json};

/// Times are microseconds, counted from 1,000.
#[derive(Default, Clone)]
struct Timeline {
    events: Vec<Value>,
    thread: u32,
}

impl Timeline {
    fn add(
        &mut self,
        category: &str,
        name: &str,
        (pid, tid): (u32, u32),
        [start, end]: [i64; 2],
        args: Value,
    ) -> &mut Self {
        self.events.push(json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": 1000 + start, "dur": end - start, "args": args}));
        self
    }

    fn id(&self) -> usize {
        self.events.len() + 100
    }

    fn call(&mut self, name: &str, span: [i64; 2]) -> &mut Self {
        self.add("cuda_runtime", name, (9, self.thread), span, json!({"correlation": self.id()}))
    }

    /// Work of the last call, or with `earlier` of one that many events before.
    fn work(&mut self, name: &str, stream: u32, span: [i64; 2], earlier: usize) -> &mut Self {
        let category = if name.starts_with("Memcpy") { "gpu_memcpy" } else { "kernel" };
        let args = json!({"correlation": self.id() - earlier, "stream": stream, "device": 0, "bytes": 1 << 20});
        self.add(category, name, (0, stream), span, args)
    }

    fn kernel(&mut self, launch: i64, name: &str, stream: u32, span: [i64; 2]) -> &mut Self {
        self.call("cudaLaunchKernel", [launch, launch + 5]).work(name, stream, span, 1)
    }

    fn joined(&self) -> Joined {
        let text = json!({"traceEvents": self.events}).to_string();
        Joined::new(
            kerntime_trace::read(text.as_bytes(), &Default::default()).unwrap(),
            &Settings::default(),
        )
    }

    fn predicted(&self, scales: &str) -> Joined {
        predicted(vec![self.joined()], Vec::new(), scales).remove(0)
    }

    /// When the last work of this name starts, or the last call ends.
    fn time_of(&self, name: &str, scales: &str) -> i64 {
        let trace = self.predicted(scales).trace;
        let work = trace.work.iter().map(|it| (it.name, it.span.start_ns));
        let all = work.chain(trace.calls().map(|it| (it.name, it.span.end_ns)));
        all.filter(|it| trace.names.get(it.0) == name).map(|it| it.1).max().unwrap() / 1000 - 1000
    }
}

fn predicted(traces: Vec<Joined>, collectives: Vec<Vec<Arrival>>, scales: &str) -> Vec<Joined> {
    let mut graph = Graph::whole(&traces);
    graph.join_ranks(collectives);
    let mut change = Change::new(&graph);
    for scale in scales.split_whitespace() {
        // A random timeline may lack a kind of work.
        _ = change.scale(&scale.parse().unwrap(), &|_, _| true);
    }
    let replay = change.replay();
    let retimings = Vec::from_iter((0..traces.len()).map(|at| replay.retiming(at)));
    drop((replay, change));
    drop(graph);
    retimings
        .into_iter()
        .zip(traces)
        .map(|(retiming, joined)| Retiming::predicted(retiming, joined.into()))
        .collect()
}

#[test]
fn work_follows_its_stream_until_its_launch_holds_it_up() {
    let mut it = Timeline::default();
    it.kernel(0, "a", 7, [10, 1000]).kernel(300, "b", 7, [1001, 1100]);
    assert_eq!(
        ["", "kernel:a=0.5", "kernel:a=0", "kernel:a=2"].map(|scales| it.time_of("b", scales)),
        [1001, 506, 310, 1991]
    );
}

#[test]
fn a_wait_that_held_nothing_up_comes_to_the_surface() {
    let mut it = Timeline::default();
    it.kernel(0, "a", 7, [10, 1000]).kernel(10, "nccl", 20, [20, 600]);
    let unbound = it.clone().kernel(30, "b", 7, [1001, 1100]).clone();
    it.call("cudaStreamWaitEvent", [20, 22]).kernel(30, "b", 7, [1001, 1100]);
    assert_eq!([&it, &unbound].map(|it| it.time_of("b", "kernel:^a=0")), [601, 40]);
}

#[test]
fn a_record_says_which_stream_waits_and_for_which_event() {
    let mut it = Timeline::default();
    it.kernel(0, "a", 7, [10, 1000]).kernel(10, "first", 20, [20, 300]);
    let event = it.id();
    it.call("cudaEventRecord", [16, 17]).kernel(20, "second", 20, [301, 600]);
    let args =
        json!({"stream": 7, "wait_on_stream": 20, "wait_on_cuda_event_record_corr_id": event});
    it.add("cuda_sync", "Stream Wait Event", (0, 7), [26, 27], args).kernel(
        30,
        "b",
        7,
        [1001, 1100],
    );
    assert_eq!(it.time_of("b", "kernel:^a=0"), 301);
}

#[test]
fn calls_that_wait_return_with_their_work() {
    for name in
        ["cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize", "cudaFree"]
    {
        let mut it = Timeline::default();
        it.kernel(0, "a", 7, [10, 1010]).call(name, [100, 1015]);
        assert_eq!(
            ["compute=0.5", "compute=0", "host=1"].map(|scales| it.time_of(name, scales)),
            [515, 105, 1015],
            "{name}"
        );
    }
    let mut it = Timeline::default();
    it.kernel(0, "a", 7, [10, 1010]).call("cudaEventQuery", [100, 1015]);
    assert_eq!(it.time_of("cudaEventQuery", "compute=0"), 1015);
}

#[test]
fn only_a_copy_of_pageable_memory_holds_its_call() {
    let returns = |name: &str, call_end| {
        let mut it = Timeline::default();
        it.call("cudaMemcpyAsync", [0, call_end])
            .work(name, 7, [10, 40], 1)
            .time_of("cudaMemcpyAsync", "copy=2")
    };
    assert_eq!(returns("Memcpy DtoH (Device -> Pageable)", 45), 90);
    assert_eq!(returns("Memcpy DtoH (Device -> Pinned)", 45), 45);
}

#[test]
fn a_launch_into_a_full_queue_is_not_the_cpus_own_time() {
    let end = |at: i64| 10_000 + 100 * (at + 1);
    // The capture may end before the work of the last launches runs.
    for recorded in [600, 350] {
        let mut it = Timeline::default();
        for at in 0..600 {
            let call = if at < 300 {
                [10 * at, 10 * at + 5]
            } else {
                [end(at - 301) + 5, end(at - 300) + 2]
            };
            it.call("cudaLaunchKernel", call);
            if at < recorded {
                it.work("a", 7, [end(at - 1), end(at)], 1);
            }
        }
        assert_eq!(it.time_of("a", "compute=0.5"), 10_000 + 50 * (recorded - 1));
        assert_eq!(it.time_of("cudaLaunchKernel", "compute=0.5"), 10_000 + 50 * 300 + 2);
    }
}

#[test]
fn a_graph_keeps_its_order_across_streams() {
    let mut it = Timeline::default();
    it.call("cudaGraphLaunch", [0, 5]).work("a", 7, [10, 110], 1).work("b", 8, [111, 200], 2);
    it.kernel(20, "c", 7, [201, 300]);
    assert_eq!(["b", "c"].map(|name| it.time_of(name, "kernel:a=3")), [311, 401]);
}

#[test]
fn work_from_before_the_capture_stays_ahead() {
    let mut it = Timeline::default();
    it.work("old", 7, [0, 1000], 50).kernel(10, "a", 7, [1001, 1100]);
    assert_eq!(["host=0", "kernel:old=0.5"].map(|scales| it.time_of("a", scales)), [1001, 501]);
}

#[test]
fn threads_that_take_turns_move_together_and_others_do_not() {
    let mut it = Timeline::default();
    it.add("cpu_op", "main", (9, 0), [0, 1], json!({}))
        .kernel(0, "a", 7, [10, 1010])
        .call("cudaStreamSynchronize", [10, 1015]);
    let (mut in_turn, mut beside) =
        (Timeline { thread: 1, ..it.clone() }, Timeline { thread: 1, ..it });
    in_turn.kernel(1100, "b", 7, [1110, 1200]);
    beside.kernel(20, "b", 8, [30, 500]).call("cudaStreamSynchronize", [30, 505]).kernel(
        600,
        "b",
        8,
        [610, 700],
    );
    assert_eq!([in_turn, beside].map(|it| it.time_of("b", "kernel:a=0.5")), [610, 610]);
}

#[test]
fn a_wait_that_nothing_explains_keeps_its_length_and_is_counted() {
    let mut it = Timeline::default();
    it.kernel(0, "a", 7, [10, 110]).kernel(10, "b", 7, [1110, 1200]);
    assert_eq!(it.time_of("b", "compute=0.5"), 1060);
    let traces = [it.joined()];
    let graph = Graph::whole(&traces);
    let path = Change::new(&graph).replay().critical_path(
        &Steps::new(&graph, 0, 0, |_| true),
        &[None],
        |_| None,
    );
    assert_eq!(
        (&*path.limit, path.parts.unexplained_ns, path.parts.kernel_ns),
        ("unexplained", 1_000_000, 190_000)
    );
}

#[test]
fn collectives_that_are_matched_across_each_other_are_parted_again() {
    let mut it = Timeline::default();
    it.kernel(0, "nccl", 7, [10, 100]).kernel(10, "nccl", 7, [101, 200]);
    let pair = |a, b| {
        Vec::from([(0, a), (1, b)].map(|(trace, position)| Arrival {
            trace,
            device: 0,
            position,
            wait_ns: 0,
        }))
    };
    for trace in predicted(vec![it.joined(), it.joined()], vec![pair(0, 1), pair(1, 0)], "") {
        assert_eq!(times(&trace), times(&it.joined()));
    }
}

/// Threads, streams, waits and skews that need not make sense together.
fn random_timeline(random: &mut fastrand::Rng) -> Timeline {
    let (mut it, mut now, mut free) = (Timeline::default(), 0, [0; 3]);
    for step in 0..random.u32(0..4) + 1 {
        let step_start = now;
        for _ in 0..random.u32(3..25) {
            it.thread = random.u32(0..2);
            let start = now;
            now += random.choice([0, 3, 40, 700]).unwrap();
            let stream = random.usize(0..3);
            let names = ["a", "b", "nccl", "Memcpy HtoD (Pageable -> Device)"];
            let (name, end) = (random.choice(names).unwrap(), now + random.i64(1..30));
            match random.u32(0..10) {
                0 => _ = it.call("cudaStreamWaitEvent", [now, end]),
                1 => {
                    let end = end.max(free[stream] + random.i64(-3..200));
                    it.call(
                        random
                            .choice(["cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaFree"])
                            .unwrap(),
                        [now, end],
                    );
                    now = end;
                }
                kind => {
                    let begin =
                        (free[stream] + random.i64(0..3)).max(end + random.i64(-40..150)).max(1);
                    free[stream] = begin + random.i64(1..900);
                    it.call(
                        if name.len() > 4 { "cudaMemcpyAsync" } else { "cudaLaunchKernel" },
                        [now, end],
                    );
                    it.work(
                        name,
                        stream as u32,
                        [begin, free[stream]],
                        if kind == 2 { 0 } else { 1 },
                    );
                    it.events.push(json!({}));
                }
            }
            now = now.max(end);
            it.add(
                "cpu_op",
                random.choice(["x", "y"]).unwrap(),
                (9, it.thread),
                [start, now],
                json!({}),
            );
        }
        if step > 0 {
            it.add(
                "user_annotation",
                &format!("ProfilerStep#{step}"),
                (9, 0),
                [step_start, now],
                json!({}),
            );
        }
    }
    it
}

fn spans(joined: &Joined) -> Vec<Span> {
    let events = joined.trace.threads.iter().flat_map(|thread| &thread.events).map(|it| it.span);
    events
        .chain(joined.trace.calls().map(|it| it.span))
        .chain(joined.trace.work.iter().map(|it| it.span))
        .collect()
}

fn times(joined: &Joined) -> Vec<i64> {
    spans(joined).into_iter().flat_map(|it| [it.start_ns, it.end_ns]).collect()
}

fn each_random_timeline(law: impl Fn(&Timeline, &mut fastrand::Rng)) {
    for seed in 0..200 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let timeline = random_timeline(random);
        if timeline.joined().windows().is_ok_and(|windows| !windows.is_empty()) {
            law(&timeline, random);
        }
    }
}

const SELECTORS: [&str; 7] = ["compute", "comm", "copy", "host", "kernel:a", "op:x", "host:^y"];

#[test]
fn the_pieces_of_a_path_do_not_overlap_and_are_those_of_its_parts() {
    each_random_timeline(|timeline, _| {
        let traces = [timeline.joined()];
        let graph = Graph::whole(&traces);
        let (replay, steps) = (Change::new(&graph).replay(), Steps::new(&graph, 0, 0, |_| true));
        let (pieces, path) =
            (replay.critical_pieces(&steps), replay.critical_path(&steps, &[None], |_| None));
        assert!(pieces.array_windows().all(|[a, b]| a.span.end_ns <= b.span.start_ns));
        let window = traces[0].windows().unwrap()[0].union.spans();
        let kernels = pieces.iter().filter(|it| it.kind == kerntime_replay::PathKind::Kernel);
        let within =
            kernels.flat_map(|piece| window.iter().filter_map(|it| it.overlap(piece.span)));
        assert_eq!(within.map(Span::len_ns).sum::<u64>(), path.parts.kernel_ns);
    });
}

#[test]
fn a_sweep_and_the_gaps_agree_with_the_activity() {
    each_random_timeline(|timeline, _| {
        let joined = timeline.joined();
        let (merged, Span { start_ns, end_ns }) = (&joined.gpus[0].timeline, joined.extent);
        let edge = |at: i64| start_ns + (end_ns - start_ns) * at / 40;
        let spans = (0..40).chain([7, 7, 3]).map(|at| Span::new(edge(at), edge(at + 1)));
        let mut expected = spans.clone().map(|span| (span, merged.activity(&[span])));
        merged.sweep(spans, |[alone, beside, comm, copy, idle @ ..]| {
            let (span, it) = expected.next().unwrap();
            assert_eq!(
                [alone + beside, comm, copy],
                [it.compute_ns, it.exposed_comm_ns, it.exposed_copy_ns]
            );
            let gaps = merged.gaps(span).filter_map(|gap| gap.overlap(span));
            assert_eq!([idle.iter().sum::<u64>(), gaps.map(Span::len_ns).sum()], [it.idle_ns; 2]);
        });
    });
}

#[test]
fn no_change_gives_back_the_recording_and_a_path_as_long_as_each_step() {
    each_random_timeline(|timeline, _| {
        let traces = [timeline.joined()];
        assert_eq!(times(&timeline.predicted("host=1 compute=1")), times(&traces[0]));
        let (graph, window) = (Graph::whole(&traces), &traces[0].windows().unwrap()[0]);
        let path = Change::new(&graph).replay().critical_path(
            &Steps::new(&graph, 0, 0, |_| true),
            &[None],
            |_| None,
        );
        assert_eq!(path.steps.len(), window.steps.len().max(1));
        for step in &path.steps {
            let length_ns =
                window.steps.get(step.position).map_or(window.union.len_ns(), |it| it.1.len_ns());
            assert_eq!(step.parts.by_limit().iter().map(|it| it.1).sum::<u64>(), length_ns);
        }
    });
}

#[test]
fn making_something_faster_makes_no_event_later() {
    each_random_timeline(|timeline, random| {
        let (selector, factor) =
            (random.choice(SELECTORS).unwrap(), random.choice([0.0, 0.3, 0.9]).unwrap());
        let [recorded, faster, slower] =
            [1.0, factor, 2.0].map(|it| timeline.predicted(&format!("{selector}={it}")));
        for [a, b] in [[&faster, &recorded], [&recorded, &slower]] {
            assert!(times(a).into_iter().zip(times(b)).all(|(a, b)| a <= b), "{selector}={factor}");
        }
        assert!(spans(&faster).iter().all(|it| it.start_ns <= it.end_ns));
    });
}

#[test]
fn the_end_moves_by_no_more_than_was_taken_out() {
    each_random_timeline(|timeline, random| {
        let (selector, factor) =
            (random.choice(SELECTORS).unwrap(), random.choice([0.0, 0.5]).unwrap());
        let (recorded, faster) =
            (timeline.joined(), timeline.predicted(&format!("{selector}={factor}")));
        let trace = &recorded.trace;
        let ranges = trace
            .threads
            .iter()
            .flat_map(|it| &it.events)
            .filter(|it| trace.names.get(it.name) == "y");
        let work = trace
            .work
            .iter()
            .zip(&faster.trace.work)
            .filter(|(old, new)| old.span.len_ns() != new.span.len_ns());
        // A copy that blocks takes its call's staging with it.
        let staging = |copy: &kerntime_trace::Work| {
            trace
                .calls()
                .filter(|it| it.correlation == copy.correlation)
                .map(|it| it.span.len_ns())
                .sum::<u64>()
        };
        let chosen_ns: u64 = match selector {
            "host" => recorded.extent.len_ns(),
            "host:^y" => ranges.map(|it| it.span.len_ns()).sum(),
            _ => work.map(|(it, _)| it.span.len_ns() + it.copy.map_or(0, |_| staging(it))).sum(),
        };
        let moved_ns = recorded.extent.end_ns - faster.extent.end_ns;
        assert!(
            moved_ns as f64 <= chosen_ns as f64 * (1.0 - factor),
            "{selector}={factor}: {moved_ns} of {chosen_ns}"
        );
    });
}
