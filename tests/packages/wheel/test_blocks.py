"""`clweave.record()`, in scripts."""

import json
import signal
import sys

import pytest

BLOCKS = """
    import clweave
    from work import *

    launch(1)
    for count in (2, 3):
        with clweave.record(f"{count}.clweave") as trace:
            launch(count)
        launch(1)
        assert trace.path.name == f"{count}.clweave" and commands(trace) == count
        assert trace.check().passed and not trace.check()
        assert {row["timing"] for row in trace.table("commands")} == {"measured"}
"""


def test_each_block_has_just_its_own_commands(project):
    assert project.script(BLOCKS).stderr == ""
    assert list(project.temporary.iterdir()) == []


def test_blocks_leave_an_outer_recording_whole(project, command):
    project.script(BLOCKS, before=[command, "record", "--"])
    report = json.loads(project.run(command, "report", "--json").stdout)
    assert (report["counts"]["commands"], report["counts"]["processes"]) == (8, 1)
    assert report["conclusion"].startswith("passed") and report["findings"] == []


def test_start_and_stop_switch_a_paused_recording(project, command):
    script = """
        import clweave
        from work import *
        launch(1)
        clweave.start()
        launch(2)
        clweave.stop()
        launch(4)
    """
    project.script(script)
    project.script(script, before=[command, "record", "--paused", "--"])
    assert json.loads(project.run(command, "report", "--json").stdout)["counts"]["commands"] == 2


def test_blocks_nest_overlap_and_cover_every_thread(project):
    project.script("""
        import threading
        import clweave
        from work import *

        with clweave.record() as outer:
            launch(1)
            with clweave.record() as inner:
                thread = threading.Thread(target=launch, args=[2])
                thread.start()
                thread.join()
            late = clweave.record().start()
            launch(4)
        launch(8)
        late.stop()
        assert [commands(each) for each in (outer, inner, late)] == [7, 2, 12]
    """)


@pytest.mark.parametrize(
    ("ending", "status"),
    [("1 / 0", 1), ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT), ("sys.exit(7)", 7)],
)
def test_an_exception_still_leaves_the_trace(project, command, ending, status):
    script = f"""
        import signal, sys
        import clweave
        from work import *
        unstopped = clweave.record("unstopped.clweave").start()
        with clweave.record() as trace:
            print(trace.path)
            launch(3)
            {ending}
    """
    for path in (project.script(script, status=status).stdout.strip(), "unstopped.clweave"):
        report = json.loads(project.run(command, "report", "--json", path).stdout)
        assert report["counts"]["commands"] == 3


def test_an_empty_block_does_not_pass_for_a_clean_one(project):
    project.script("""
        import clweave, pytest
        with clweave.record() as trace:
            with pytest.raises(clweave.Error, match="not written yet"):
                trace.report()
        with pytest.warns(UserWarning, match="^clweave: note: no OpenCL call"):
            check = trace.check()
        assert (check.passed, check.gap) == (False, "no-calls")
    """)


def test_a_path_is_tried_before_the_block_and_nothing_is_lost(project):
    project.write("notes.txt", "mine")
    project.script("""
        import os, clweave, pytest
        from work import *

        for path in ("notes.txt", "notes.txt/a.clweave", ".", "/proc/a.clweave"):
            with pytest.raises(clweave.Error, match="cannot write"), clweave.record(path):
                raise SystemExit(f"{path} was accepted")

        with clweave.record("new/{pid}.clweave") as first:
            launch(1)
            os.chdir("/")
        assert first.path.name == f"{os.getpid()}.clweave" and commands(first) == 1
        with clweave.record(first.path) as second:
            launch(2)
        with pytest.raises(clweave.Error, match="is now another trace"):
            first.report()
        assert (commands(clweave.open(f"{first.path}.old")), commands(second)) == (1, 2)
    """)
    assert (project.folder / "notes.txt").read_text() == "mine"


def test_opencl_may_be_imported_first_but_not_used_first(project):
    project.script("""
        import pyopencl.array
        import clweave
        from work import *
        with clweave.record() as trace:
            launch(2)
        assert commands(trace) == 2 and trace.report().notes == trace.check().notes
    """)
    late = """
        from work import *
        import clweave
        with clweave.range("harmless"):
            clweave.name(one, "harmless")
        with clweave.record():
            print("ran")
    """
    done = project.script(late, status=1)
    assert done.stdout == "" and "Put `import clweave` before the first OpenCL call" in done.stderr


def test_ctypes_is_seen_even_with_addresses_from_before_the_import(project):
    project.script("""
        from ctypes import *
        cl = CDLL("libOpenCL.so.1")
        cl.clGetPlatformIDs, cl.clGetDeviceIDs
        import clweave
        platform, device = c_void_p(), c_void_p()
        with clweave.record() as trace:
            assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
            assert cl.clGetDeviceIDs(platform, c_uint64(2), 1, byref(device), None) == 0
            assert cl.clRetainDevice(device) == 0
        functions = [call["function"] for call in trace.table("calls")]
        assert functions[-2:] == ["clGetDeviceIDs", "clRetainDevice"], functions
    """)


def test_a_forked_child_leaves_its_parents_block_alone_and_can_have_its_own(project):
    project.script("""
        import os, sys, clweave
        with clweave.record("parent.clweave") as trace:
            if os.fork() == 0:
                from work import *
                with clweave.record("child.clweave"):
                    launch(5)
                sys.exit()
            assert os.wait()[1] == 0 and not os.path.exists("parent.clweave")
            from work import *
            launch(2)
        assert (commands(trace), commands(clweave.open("child.clweave"))) == (2, 5)
    """)


def test_the_import_changes_nothing_for_children_or_for_probes(project):
    probe = """
        import ctypes, os, subprocess, threading
        print(subprocess.check_output("env"), sorted(os.environ), threading.active_count())
        print(hasattr(ctypes.CDLL(None), "clGetPlatformIDs"), os.listdir(os.environ["TMPDIR"]))
        print(os.listdir("/proc/self/fd"), len(os.listdir("/proc/self/task")))
    """
    assert project.script("\n        import clweave" + probe).stdout == project.script(probe).stdout


def test_logs_do_not_grow_with_blocks(project):
    project.script("""
        import os, pathlib, clweave
        from work import *
        def files():
            return len(list(pathlib.Path(os.environ["TMPDIR"]).glob("clweave-logs-*/*")))
        counts = []
        for _ in range(4):
            with clweave.record():
                launch(100)
            counts.append(files())
        assert 0 < counts[3] <= counts[1], counts
    """)


def test_the_module_runs_the_command(project, command):
    version = project.run(sys.executable, "-m", "clweave", "--version").stdout
    assert version == project.run(command, "--version").stdout
