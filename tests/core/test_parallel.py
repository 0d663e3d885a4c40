from threading import Event

from mdpdsl.core.parallel import in_parallel


def test_the_caller_takes_later_parts_while_a_thread_is_busy():
    started, released = Event(), Event()
    steps = [
        lambda: started.wait(30),
        lambda: started.set() or released.wait(30),
        lambda: released.set() or "last",
    ]
    assert in_parallel(lambda step: step(), steps) == [True, True, "last"]
