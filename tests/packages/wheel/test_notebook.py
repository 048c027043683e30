"""`%%clweave`, in a real kernel."""

import sys
from types import SimpleNamespace

import pytest
from jupyter_client.manager import KernelManager


@pytest.fixture
def cell(project, tmp_path):
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel", "-f", "{connection_file}"]
    environment = {**project.environment, "IPYTHONDIR": str(tmp_path / "ipython")}
    manager.start_kernel(cwd=project.folder, env=environment)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(300)

    def run(*lines):
        shown = SimpleNamespace(text="", pages=[], value=None)

        def keep(message):
            content = message["content"]
            shown.text += content.get("text", "") + "\n".join(content.get("traceback", []))
            if "text/html" in content.get("data", {}):
                shown.pages.append(content["data"]["text/html"])
            elif message["msg_type"] == "execute_result":
                shown.value = content["data"]["text/plain"]

        reply = client.execute_interactive("\n".join(lines), output_hook=keep, timeout=300)
        shown.error = reply["content"].get("ename")
        return shown

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_cell_shows_its_report_and_timeline_by_its_own_lines(cell, project):
    assert cell("%load_ext clweave", "from work import *", "data = buffer()").error is None
    cell("def zero(queue):", "    cl.enqueue_fill_buffer(queue, data, host[:1], 0, 1024)")
    shown = cell(
        "%%clweave trace -o 'my cell.clweave'",
        "",
        "grow(one, host.shape, None, data)",
        "zero(two); two.flush()",
        "finish()",
        "answer = 42",
        "answer",
    )
    assert (shown.error, shown.value) == (None, "42"), shown.text
    assert "Verdict:" in shown.text and "error[race]" in shown.text
    assert "3 | grow(one, host.shape, None, data)" in shown.text
    assert [page.count("<iframe") for page in shown.pages] == [1] and "&lt;canvas" in shown.pages[0]
    stacks = "[[(f['file'], f['line']) for f in site] for site in trace.check()[0].sites]"
    assert cell(stacks).value == "[[('In[3]', 3)], [('In[2]', 2), ('In[3]', 4)]]"
    assert cell("trace.why('In[3]:3')").error is None
    assert (project.folder / "my cell.clweave").exists()

    failed = cell("%%clweave trace --no-timeline", "launch(answer)", "1 / 0")
    assert (failed.error, failed.pages) == ("ZeroDivisionError", []) and "Verdict:" in failed.text
    assert cell("commands(trace)").value == "42"
    quiet = cell("%%clweave --no-timeline", "answer;  # not shown")
    assert (quiet.error, quiet.value) == (None, None)

    block = "with clweave.record() as trace:", "    zero(one); one.finish()"
    assert len(cell("import clweave", *block, "trace.view()").pages) == 1
    assert cell("trace.report().lines[0]['place']").value.startswith("'In[")

    refused = cell("%%clweave -o work.py", "answer = 0")
    assert "cannot write" in refused.text and cell("answer").value == "42"


def test_a_late_extension_says_to_restart(cell):
    cell("from work import *")
    cell("%load_ext clweave")
    shown = cell("%%clweave", "print('ran')")
    assert shown.error == "UsageError" and "restart the kernel" in shown.text
