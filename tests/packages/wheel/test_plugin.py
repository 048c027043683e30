"""`pytest --clweave`."""

import json
import re
import sys

import pytest

TESTS = """
    import unittest
    import pytest
    from work import *

    @pytest.fixture
    def racing_teardown():
        yield
        race()

    def test_clean(shared):
        fill(one, shared)
        one.finish()

    @pytest.mark.parametrize("number", [1, 2])
    def test_race(shared, number):
        fill(one, shared)
        fill(two, shared)
        finish()

    def test_without_opencl():
        pass

    @pytest.mark.clweave_allow("race")
    def test_allowed():
        race()

    def test_teardown(racing_teardown):
        pass

    def test_released():
        data = buffer()
        stale = cl.Buffer.from_int_ptr(data.int_ptr, retain=False)
        region = data.get_sub_region(0, 128)
        data.release()
        assert stale.size == 1024
        keep_forever(stale, region)

    def test_kernels(shared):
        grow(one, host.shape, None, shared)
        grow(two, host.shape, None, shared)
        finish()

    class TestOld(unittest.TestCase):
        def test_case(self):
            race()

    def keep_forever(*objects):
        import ctypes
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(objects))
"""
CONFTEST = """
    import pytest
    import work

    @pytest.fixture(scope="session")
    def shared():
        return work.buffer()
"""
FAULTY = {"test_race[1]", "test_race[2]", "test_teardown", "test_released", "TestOld::test_case"}


@pytest.fixture
def run(project):
    project.write("test_app.py", TESTS)
    project.write("conftest.py", CONFTEST)

    def run(*options, status=1, **variables):
        done = project.run(
            sys.executable, "-m", "pytest", "--strict-markers", *options, status=status, **variables
        )
        done.failed = set(re.findall(r"^(?:FAILED|ERROR) \S+?::(\S+)", done.stdout, re.MULTILINE))
        return done

    return run


@pytest.mark.parametrize("workers", ["0", "2"])
def test_faulty_tests_fail_with_their_findings(run, project, command, workers):
    done = run("--clweave", "-n", workers)
    assert done.failed == FAULTY, done.stdout
    assert "FAILED test_app.py::test_race[1] - Failed: error[race]" in done.stdout
    assert "error[use-after-release]" in done.stdout
    assert "called from test_app.py:17 in test_race" in done.stdout
    assert "site-packages" not in done.stdout and "<string>" not in done.stdout
    assert re.search(r"test_kernels\n +warning\[possible-race\]", done.stdout)
    kept = re.findall(r"clweave view (\S+)", done.stdout)
    assert sorted(kept) == sorted(map(str, project.temporary.glob("*/*.clweave")))
    project.run(command, "check", kept[0], status=1)


def test_kinds_can_be_allowed_and_denied(run):
    options = ["--clweave-allow=race,use-after-release", "--clweave-deny=possible-race"]
    assert run("--clweave", *options).failed == {"test_kernels"}


def test_a_baseline_hides_only_what_it_has(run, project):
    run("--clweave-write-baseline", "known.json", "-n", "2", status=0)
    known = json.loads((project.folder / "known.json").read_text())["findings"]
    assert {entry["kind"] for entry in known} == {"race", "possible-race", "use-after-release"}
    new = (
        "\n    def test_new():\n        data = buffer()\n        grow(one, host.shape, None, data)"
    )
    project.write(
        "test_app.py", "\n    # Lines move." + TESTS + new + "; fill(two, data); finish()"
    )
    assert run("--clweave", "--clweave-baseline=known.json").failed == {"test_new"}


def test_a_race_between_two_tests_fails_the_later(run, project):
    project.write(
        "test_app.py",
        """
        from work import *
        def test_leaves_work(shared): fill(one, shared)
        def test_between(): pass
        def test_other_memory(): fill(two, buffer()); two.finish()
        def test_meets_it(shared): fill(two, shared); two.finish()
        def test_waits(): one.finish()
        def test_after(shared): fill(two, shared); two.finish()
        """,
    )
    done = run("--clweave")
    assert done.failed == {"test_meets_it"} and "in test_leaves_work" in done.stdout


def test_an_error_that_fails_no_test_is_listed(run, project):
    project.write(
        "test_app.py",
        """
        import pytest, unittest
        from work import *
        @pytest.mark.xfail(reason="rounding")
        def test_expected(): race(); assert False
        def test_plain(): race()
        class TestOld(unittest.TestCase):
            def test_skipped(self): race(); self.skipTest("later")
        """,
    )
    done = run("--clweave")
    listed = re.findall(r"::(\w+)\n  error\[race\]", done.stdout)
    assert listed == ["test_skipped", "test_expected"] and done.failed == {"test_plain"}


def test_a_limit_of_the_check_is_listed(run, project):
    project.write(
        "test_app.py",
        """
        from work import *
        def test_no_command(): buffer()
        def test_leaves_work(shared): fill(one, shared)
        def test_launch(): launch(2)
        """,
    )
    assert "could not check" not in run("--clweave", status=0).stdout
    untimed = run("--clweave", status=0, CLWEAVE_TIMING="off").stdout
    assert "what clweave could not check" in untimed and "::test_launch\n  " in untimed


def test_the_marker_takes_a_list_and_refuses_what_is_no_kind(run, project):
    project.write(
        "test_app.py",
        """
        import pytest
        from work import *
        @pytest.mark.clweave_allow(["leak", "race"])
        def test_list(): race()
        @pytest.mark.clweave_allow(None)
        def test_none(): launch(1)
        """,
    )
    done = run("--clweave")
    assert done.failed == {"test_none"} and "KIND is one of" in done.stdout


def test_an_option_without_the_flag_says_that_nothing_was_checked(run):
    done = run("--clweave-deny=possible-race", "-k", "test_kernels", status=0)
    assert "nothing was checked, since --clweave was not given" in done.stdout


def test_wrong_options_stop_the_run_before_any_test(run, project):
    for option, why in [
        ("--clweave-baseline=none.json", "cannot read the baseline"),
        ("--clweave-allow=rase", "KIND is one of"),
        ("--clweave-write-baseline=work.py", "is not a baseline"),
        ("--clweave-write-baseline=none/known.json", "cannot write"),
    ]:
        assert why in run("--clweave", option, status=4).stderr
    assert "pytest_clweave.early" in run("--clweave", "-p", "work", status=4).stderr
    run("--clweave", "-p", "pytest_clweave.early", "-p", "work", "-k", "test_race")


def test_a_test_without_opencl_runs_no_command(run, project):
    project.write(
        "test_app.py",
        """
        import sys, pytest
        started = []
        sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
        @pytest.mark.parametrize("number", range(3))
        def test_nothing(number): assert not started
        """,
    )
    assert "no test made an OpenCL call" in run("--clweave", status=0).stdout


def test_without_the_flag_nothing_is_loaded(run, project):
    check = 'assert "clweave" not in sys.modules and "shim" not in open("/proc/self/maps").read()'
    project.write("test_alone.py", f"import sys\ndef test_alone(): {check}")
    assert "clweave:" not in run(status=0).stdout
