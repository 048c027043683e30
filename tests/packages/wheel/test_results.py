"""Results, tables and annotations."""


def test_results_print_as_the_commands_text(project, command):
    project.script("""
        import pickle, clweave, pytest
        from work import *
        with clweave.record("a.clweave") as trace:
            launch(3)
            race()
        check = trace.check()
        results = dict(report=trace.report(), check=check, why=trace.why("grow"))
        for name, result in results.items():
            print(pickle.loads(pickle.dumps(result)), file=open(name, "w"))

        assert [finding.kind for finding in check] == ["race"] and not check.passed
        assert str(check[0]).startswith("error[race]") and str(check[0]).count("= help:") == 1
        assert "cl.enqueue_fill_buffer(queue" in str(check[0]) and "Checked" not in str(check[0])
        assert all(place.startswith("work.py:") for place in check[0].places)
        assert trace.check(allow=["leak", "race@work.py"]).passed
        assert trace.whatif(scale={"grow": 0.5}).predicted_ns <= trace.report().span_ns
        assert clweave.diff(trace, "a.clweave").growth_percent == 0
        assert "<canvas" in trace.view(no_open=True).path.read_text()
        assert trace.export("a.pftrace").stat().st_size > 0
        for wrong, why in [
            (lambda: trace.check(allow="rase"), "KIND is one of"),
            (lambda: trace.report(form="1s"), "--form"),
            (lambda: trace.table("command"), "only .*commands"),
            (lambda: clweave.open("b.clweave"), "b.clweave: No such file"),
            (lambda: clweave.open("app.py").report(), "app.py"),
        ]:
            with pytest.raises(clweave.Error, match=why):
                wrong()
    """)
    for name, more, status in [("report", "", 0), ("check", "", 1), ("why", "grow", 0)]:
        line = f'"$0" {name} "$PWD/a.clweave" {more} 2>&1'
        printed = project.run("sh", "-c", line, command, status=status).stdout
        assert (project.folder / name).read_text() == printed


def test_tables_go_to_pandas(project):
    project.script("""
        import clweave
        from work import *
        data = buffer()
        with clweave.record() as trace:
            for _ in range(3):
                grow(one, host.shape, None, data)
            race()
        lines = trace.report().to_pandas().set_index("place")
        assert (lines.commands["app.py:6"], lines.line["app.py:6"]) == (3, 6)
        assert trace.report("kernel").to_pandas().set_index("name")["count"]["grow"] == 3
        assert trace.report().commands.to_pandas()["count"].sum() == 5
        frame = trace.to_pandas()
        assert list(frame.kind) == ["kernel"] * 3 + ["fill"] * 2 and (frame.end > frame.start).all()
        joined = frame.merge(trace.to_pandas("calls"), left_on="call", right_on="id")
        assert list(joined.place[:3]) == ["app.py:6"] * 3
        assert list(trace.check().to_pandas().kind) == ["race"]
    """)


def test_names_and_ranges(project):
    project.script("""
        import asyncio, clweave, pytest
        import pyopencl.array, pyopencl.tools
        from work import *

        assert clweave.name(one, "upload é") is one
        early = clweave.name(buffer(), "early")
        pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(one))

        @clweave.range
        def plain(): grow(one, host.shape, None, early)
        @clweave.range("steps")
        def steps():
            assert (yield 1) == "sent"
            return 2
        @clweave.range()
        async def task():
            await asyncio.sleep(0)
            return 3
        async def tasks(): return await asyncio.gather(task(), task())

        plain()
        with clweave.record() as trace:
            array = clweave.name(cl.array.to_device(one, host), "array")
            pooled = clweave.name(cl.array.to_device(one, host, allocator=pool)[8:], "pooled")
            clweave.name(cl.array.empty(one, 0, np.float32), "empty")
            with pytest.raises(ZeroDivisionError), clweave.range("outer"):
                plain()
                1 / 0
            generator = steps()
            assert next(generator) == 1
            with pytest.raises(StopIteration, match="2"):
                generator.send("sent")
            assert asyncio.run(tasks()) == [3, 3]
            one.finish()

        assert {row["label"] for row in trace.table("queues")} - {None} == {"upload é"}
        assert {row["label"] for row in trace.table("memories")} == {"early", "array", "pooled"}
        ranges = [(row["name"], row["depth"]) for row in trace.table("ranges")]
        assert sorted(ranges) == [("outer", 0), ("plain", 1)] + [("steps", 0)] * 2 + [("task", 0)] * 4
        site = next(row["site"] for row in trace.report().lines if row["name"] == "grow")
        assert [frame["line"] for frame in site] == [10, 27], site
        with pytest.raises(TypeError, match="not ndarray"):
            clweave.name(host, "host")
    """)
