"""Hands each batch to Python and takes it back."""

import headrace


class PassThrough(headrace.ArrowHook):
    def execute(self, batch, store):
        return batch
