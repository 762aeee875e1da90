//! Which Python frames are the user's or the model's. PyTorch cuts `sys.path` off their files.

/// The top-level names of frameworks, and of the parts of the standard library that come between a
/// model and its operators.
const LIBRARIES: &str = "torch triton functorch jax jaxlib einops opt_einsum numpy IPython ipykernel \
    typing_extensions wrapt decorator cloudpickle abc asyncio bisect cProfile collections concurrent \
    contextlib copy dataclasses enum fractions functools heapq importlib inspect json logging \
    multiprocessing numbers operator os pickle pprint queue random re runpy selectors statistics \
    threading timeit traceback types typing unittest warnings weakref";
/// What follows `/torch/` in a checkout of PyTorch. Users have folders of that name too.
const WITHIN_TORCH: [&str; 11] = [
    "_",
    "nn/",
    "autograd/",
    "cuda/",
    "amp/",
    "optim/",
    "utils/",
    "distributed/",
    "profiler/",
    "functional.py",
    "overrides.py",
];
/// Decorators that lie between a model and its operators.
const WRAPPERS: [&str; 4] =
    ["accelerate/hooks.py", "accelerate/utils/", "transformers/utils/", "diffusers/utils/"];
/// Inductor names what it generates by a hash that is longer than this.
const LONGEST_FILE_NAME: usize = 50;

/// `frame` is such as `models/bert.py(410): forward`.
pub fn is_user_code(frame: &str) -> bool {
    let Some((path, _)) = frame
        .split_once('(')
        .filter(|_| !frame.starts_with('<') || frame.starts_with("<ipython-input"))
    else {
        return false;
    };
    let installed = path.rsplit_once("-packages/").map(|(_, within)| within);
    let own = installed.unwrap_or(path);
    let top = own.split(['/', '.']).next().unwrap_or_default();
    let is_library = LIBRARIES.split(' ').any(|library| library == top)
        || own
            .rsplit_once("/torch/")
            .is_some_and(|(_, rest)| WITHIN_TORCH.iter().any(|it| rest.starts_with(it)))
        || (installed.is_none() && path.contains("/lib/python"))
        || WRAPPERS.iter().any(|wrapper| own.starts_with(wrapper));
    !is_generated(frame) && !is_library
}

/// Whether a compiler wrote it.
pub fn is_generated(frame: &str) -> bool {
    let Some((path, _)) = frame.split_once(".py(") else { return false };
    let file = path.rsplit('/').next().unwrap_or_default();
    path.contains("torchinductor")
        || (file.len() > LONGEST_FILE_NAME && file.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn libraries_and_generated_code_are_not_the_users() {
        let hashed = format!("ov/{}.py(2533): call", "c3".repeat(26));
        for (frame, is_own) in [
            ("train.py(41): step", true),
            ("transformers/models/owlv2/modeling_owlv2.py(410): forward", true),
            ("/opt/lib/python3.12/site-packages/timm/layers/mlp.py(44): forward", true),
            ("torchvision/models/resnet.py(89): forward", true),
            ("/opt/lib/python3.12/site-packages/torch/nn/functional.py(2103): softmax", false),
            ("/usr/lib/python3.12/cProfile.py(9): run", false),
            ("concurrent/futures/thread.py(54): run", false),
            ("triton/backends/amd/driver.py(662): __call__", false),
            ("<ipython-input-7-a1>(12): forward", true),
            ("/home/alice/torch/project/model.py(3): forward", true),
            ("/src/pytorch/torch/nn/functional.py(2103): softmax", false),
            ("statistics.py(414): mean", false),
            ("<string>(1): launcher", false),
            ("nn.Module: Linear_0", false),
            (&hashed, false),
        ] {
            assert_eq!(super::is_user_code(frame), is_own, "{frame}");
        }
    }
}
