"""An executor that stands in for Ctrl-C."""

import math
from concurrent.futures import Executor, Future


class Interrupting(Executor):
    def __init__(self, after=math.inf):
        self.after, self.ran = after, 0

    def submit(self, function, task):
        future = Future()
        if self.ran < self.after:
            self.ran += 1
            future.set_result(function(task))
        else:
            future.set_exception(KeyboardInterrupt())
        return future
