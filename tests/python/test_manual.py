"""The Python examples of the manual run, one after another, in the wheel's environment."""

import re
import sysconfig

from rig import ROOT, run

TRAINING = "loader, train_step = range(20), lambda batch: None"


def test_the_examples_run(prefix, sample, home):
    run(prefix / "bin/kerntime", "guide-traces", ".")
    # polars and pandas are those of the tests.
    paths = [ROOT / "tests/python/stand_in", sysconfig.get_path("purelib")]
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    done = run(
        *(prefix / "bin/python", "-B", "-c", "\n".join([TRAINING, *examples])),
        PYTHONPATH=":".join(map(str, paths)),
    )
    (output,) = re.findall(r"^```text\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    assert done.stdout.startswith(output)
    assert "Activity ratio" in done.stderr and len(list(home.glob("logs/*"))) == 1
