// Invented traces for the page's tests. Times are microseconds from the start of each.

const range = (cat, name, ts, dur, args = {}, tid = 10) => ({ ph: "X", cat, name, pid: 10, tid, ts, dur, args });

/** A call of 10 µs at `launch`, and its kernel. */
function launched(name, launch, ts, dur, { device = 0, stream = 7, tid = 10, ...args } = {}) {
  const correlation = launch * 10 + device + 1;
  return [
    range("cuda_runtime", "cudaLaunchKernel", launch, 10, { correlation }, tid),
    { ...range("kernel", name, ts, dur, { correlation, device, stream, ...args }), pid: device, tid: stream },
  ];
}

function trace(events, clock, more = {}) {
  const traceEvents = events.map((event) => ({ ...event, ts: (event.ts ?? 0) + clock }));
  return JSON.stringify({ schemaVersion: 1, deviceProperties: [{ id: 0, name: "NVIDIA H100 80GB HBM3" }], ...more, traceEvents });
}

export const ADD = "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>(int)";

/**
 * Three steps of 1,000 µs, or of more with a longer `load`. In each, the loader runs for `load` µs, and then a
 * product for 300 µs from 30 µs later, and an addition for 100 µs. The CPU waits for them.
 */
export function model({ load = 400, recorded = 1.7e15 } = {}) {
  const step = (number) => {
    const [start, ready] = [number * (600 + load), number * (600 + load) + load];
    const memory = (ts, bytes, total) => ({ ...range("cpu_instant_event", "[memory]", ts, undefined, { "Device Type": 1, "Device Id": 0, Addr: 64, Bytes: bytes, "Total Allocated": total }), ph: "i" });
    return [
      range("user_annotation", `ProfilerStep#${number + 1}`, start, 600 + load),
      range("user_annotation", "enumerate(DataLoader)#next", start, load),
      range("python_function", "data.py(7): decode", start + 1, load - 2),
      range("python_function", "nn.Module: Net_0", ready, 100),
      range("python_function", "nn.Module: Linear_0", ready + 1, 40),
      range("python_function", "net.py(12): forward", ready + 2, 38),
      range("cpu_op", "aten::mm", ready + 5, 30, { "Input Dims": [[4096, 4096], [4096, 4096]], "Input type": ["c10::BFloat16", "c10::BFloat16"] }),
      memory(ready + 6, 5e6, 6e6),
      ...launched("gemm", ready + 10, ready + 30, 300, { grid: [32, 16, 1], block: [256, 1, 1], "registers per thread": 168 }),
      range("cpu_op", "aten::add", ready + 50, 30),
      ...launched(ADD, ready + 60, ready + 330, 100),
      { ...range("gpu_user_annotation", "forward", ready + 30, 400), pid: 0, tid: 7 },
      range("cuda_runtime", "cudaDeviceSynchronize", ready + 110, 330),
      memory(ready + 500, -5e6, 1e6),
    ];
  };
  return trace([{ ph: "M", name: "thread_name", pid: 10, tid: 10, args: { name: "thread 10 (trainer)" } }, ...[0, 1, 2].flatMap(step)], recorded);
}

/**
 * One of `size` ranks, each with a clock of its own and a capture that began `rank` × 20 µs earlier. In each of six steps
 * of 10 ms, it computes for 3 ms, or for 7 if it is the `late` one; the all-reduce then ends at 8.1 ms on all.
 */
export function rank(number, size, late) {
  const step = (at) => {
    const [start, compute] = [at * 10_000, number === late ? 7000 : 3000];
    return [
      range("user_annotation", `ProfilerStep#${at + 1}`, start, 10_000),
      ...launched(`work_of_${number}`, start + 70, start + 100, compute),
      ...launched("ncclDevKernel_AllReduce", start + 200, start + 100 + compute, 8000 - compute),
      range("cuda_runtime", "cudaDeviceSynchronize", start + 300, 7810),
    ];
  };
  const events = [range("cpu_op", "aten::empty", -20 * number - 1, 1), ...[0, 1, 2, 3, 4, 5].flatMap(step)];
  return trace(events, 1e6 + 777_777 * number, { distributedInfo: { rank: number, world_size: size } });
}

/** Two GPUs, each with a thread and 30 streams. Only GPU 1 waits for its loader. */
export function twoGpus() {
  const ofGpu = (device) => Array.from({ length: 30 }, (_, stream) => {
    return launched(`work_${device}`, device * 2000 + stream * 20, device * 2000 + stream * 20 + 15, device ? 20 : 2000, { device, stream, tid: 10 + device });
  });
  return trace([range("user_annotation", "enumerate(DataLoader)#next", 0, 1990, {}, 11), ...[0, 1].flatMap(ofGpu).flat()], 5000);
}

/** 250 kernels, and one operator with eight shapes. */
export function manyRows() {
  const events = Array.from({ length: 250 }, (_, at) => [
    range("cpu_op", "aten::mm", at * 2000, 100, { "Input Dims": [[1 + (at % 8), 8], [8, 8]] }),
    ...launched(`a_kernel_with_a_name_that_is_rather_long_${at}`, at * 2000 + 10, at * 2000 + 50, 1500 - at),
  ]);
  return trace(events.flat(), 5000);
}

/** As JAX writes it: the kernel's name has a suffix that its operation's lacks. */
export function xla() {
  const name = (name, pid, tid, text) => ({ ph: "M", name, pid, tid, args: { name: text } });
  return JSON.stringify({ traceEvents: [
    name("process_name", 1, undefined, "/device:GPU:0"), name("thread_name", 1, 1, "Stream #16(Kernel)"), name("thread_name", 1, 5, "XLA Ops - from #16"),
    name("process_name", 701, undefined, "/host:CPU"), name("thread_name", 701, 9, "python/9"),
    { ph: "X", pid: 701, tid: 9, ts: 0, dur: 50, name: "fusion" },
    { ph: "X", pid: 701, tid: 9, ts: 10, dur: 10, name: "hipLaunchKernel", args: { correlation_id: "1" } },
    { ph: "X", pid: 1, tid: 1, ts: 100, dur: 100, name: "fusion.kd", args: { correlation_id: "1", kernel_details: "grid:1,1,1" } },
    { ph: "X", pid: 1, tid: 5, ts: 100, dur: 100, name: "fusion" },
  ] });
}
