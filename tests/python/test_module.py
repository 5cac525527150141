"""The installed wheel: each function beside the command line, and its manners as a module."""

import json
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import specnorm as module
from sklearn.utils.estimator_checks import parametrize_with_checks
from specnorm.sklearn import Normalizer


@pytest.fixture
def german(project):
    return module.load(project / "data/de.vec")


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("pipeline", ["I-C+SN+L", "None", "PCA(k=20)+L", "I-C+L+SVD(k=9)+L+R+Q8", "C+L+BITS"])
def test_normalize_fit_and_save_give_the_commands_bytes(specnorm, project, german, pipeline):
    words, x = german
    specnorm("normalize", project / "data/de.vec", "-p", pipeline, "-o", "a.npy", "--save-transform", "a.t")
    expected, transform = np.load("a.npy"), module.fit(x, pipeline)
    for found in (module.normalize(x, pipeline), transform.apply(x), module.Transform.load("a.t").apply(x)):
        np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_array_equal(transform.apply(x[7]), expected[7], strict=True)
    module.save("b.npy", expected, words)
    transform.save("b.t")
    for name in ("npy", "npy.vocab", "t"):
        assert Path(f"a.{name}").read_bytes() == Path(f"b.{name}").read_bytes()


def test_stats_and_align_agree_with_the_commands(specnorm, project, german):
    _, x = german
    turned = x[:, ::-1]
    np.save("x.npy", x)
    np.save("z.npy", turned)
    assert (
        module.stats(x) | {"file": "x.npy"} == json.loads(specnorm("stats", "x.npy", "--json"))["spaces"][0]
    )
    pairs = np.arange(len(x)).repeat(2).reshape(-1, 2)
    for flags, options in (
        (["-m", "vecmap"], {"method": "vecmap"}),
        (["--keep-target"], {"keep_target": True}),
    ):
        specnorm("align", "x.npy", "z.npy", "--paired", "-o", "out", *flags)
        expected = tuple(module.Transform.load(f"out/{name}.npy.transform") for name in "xz")
        assert module.align(x, turned, pairs, **options) == expected
    with pytest.warns(UserWarning, match="alignment failed"):
        module.align(x, x[::-1], pairs)


def test_any_type_and_layout_is_read_and_left_unchanged(german):
    x = german[1].astype(np.float16).astype(np.float32)
    expected = module.normalize(x)
    unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    layouts = [np.asfortranarray(x), x[::-1].copy()[::-1], x.repeat(2, axis=1)[:, ::2], unaligned]
    for given in [x, *layouts, *(x.astype(dtype) for dtype in ("f2", "f8", ">f4", np.longdouble))]:
        before = given.copy()
        np.testing.assert_array_equal(module.normalize(given), expected)
        np.testing.assert_array_equal(given, before)
    np.testing.assert_array_equal(module.normalize([3, 4], "L"), np.float32([0.6, 0.8]))
    assert module.fit(x, "SVD(k=3)").apply(x[:0]).shape == (0, 3)


def test_what_is_left_behind_or_moved_gets_a_warning(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id":1,"text":"a","v":[0,0]}\n{"id":2,"text":"b","v":[1.5,2]}')
    with pytest.warns(UserWarning, match='not loaded: "text"'):
        _, x = module.load(tmp_path / "a.jsonl")
    with pytest.warns(UserWarning, match="1 zero row"):
        module.normalize(x, "C")


def test_words_that_are_not_utf8_survive(tmp_path):
    (tmp_path / "a.vec").write_bytes(b"1 1\n\xff 0.5\n")
    words, x = module.load(tmp_path / "a.vec")
    module.save(tmp_path / "b.vec", x, words)
    assert (tmp_path / "b.vec").read_bytes() == b"1 1\n\xff 0.5\n"


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (FileNotFoundError, "absent.vec", lambda x: module.load("absent.vec")),
        (ValueError, "unknown stage", lambda x: module.normalize(x, "X")),
        (ValueError, "not finite", lambda x: module.normalize(x * np.nan)),
        (ValueError, "real numbers", lambda x: module.normalize(x * 1j)),
        (ValueError, "takes 300", lambda x: module.fit(x).apply(x[0, :5])),
        (ValueError, "word list", lambda x: module.save("never.vec", x, ["a"])),
        (ValueError, "below 1300", lambda x: module.align(x, x, [(0, 1300)])),
        (ValueError, "steps has no effect", lambda x: module.align(x, x, [(0, 0)], steps=3)),
        (ValueError, "string or an integer", lambda x: module.save("never.vec", x[:1], [None])),
        (ValueError, "bits=True", lambda x: module.save("never.vec", np.ones((1, 1), np.uint8))),
        (ValueError, "masked", lambda x: module.normalize(np.ma.masked_less(x, 0))),
        (TypeError, "'bta'", lambda x: module.fit(x, bta=2)),
    ],
)
def test_errors_name_their_cause(german, error, message, call):
    with pytest.raises(error, match=message):
        call(german[1])


def test_transforms_pickle_and_work_in_a_forked_child(german):
    _, x = german
    transform = module.fit(x)
    assert pickle.loads(pickle.dumps(transform)) == transform
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(module.fit, (x,)).get(60) == transform


def test_other_threads_run_and_ctrl_c_stops_a_job(german):
    # The timer can fire only if the GIL is free, and the job would take hours.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        module.align(german[1], german[1], method="adv", steps=10**8)


def test_it_needs_no_scikit_learn_and_leaves_numpys_blas_alone():
    python("""
import sys, numpy, specnorm, threadpoolctl
before = threadpoolctl.threadpool_info()
specnorm.normalize(numpy.random.default_rng(0).normal(size=(99, 9)))
assert threadpoolctl.threadpool_info() == before and "sklearn" not in sys.modules
""")


def test_normalizing_holds_no_second_copy():
    grown = python("""
import resource, numpy, specnorm
x = numpy.random.default_rng(0).standard_normal((400_000, 100), dtype="f4")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
before = peak()
specnorm.normalize(x)
print((peak() - before) / x.nbytes)
""")
    assert float(grown) < 1.6


def test_the_wheel_carries_openblas_its_licence_and_the_command(specnorm, project):
    package = Path(module.__file__).parent
    assert list(package.parent.glob("specnorm*.libs/libopenblas*")) and list(
        package.glob("licenses/*openblas*")
    )
    command = Path(sys.executable).with_name("specnorm")
    arguments = ["normalize", project / "data/de.vec", "-o", "-"]
    assert subprocess.check_output([command, *arguments]) == specnorm(*arguments)
    assert subprocess.run([command, "stats", "absent.vec"]).returncode == 2


def test_the_readme_example_runs(specnorm, project):
    Path("data").symlink_to(project / "data")
    assert "(64,)" in python(re.search(r"```python\n(.*?)```", (project / "README.md").read_text(), re.S)[1])


@parametrize_with_checks([Normalizer(), Normalizer("W+L")])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
