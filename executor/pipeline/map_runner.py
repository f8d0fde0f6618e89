"""Applies a function to a source's elements, on whole blocks wherever nobody can tell."""

from __future__ import annotations

import time

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block, Element
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.plan.functions import Closure
from graphdsl.executor.tuning import portion
from graphdsl.ops_defs import errors


class Applier:
    """Reads `source`, and gives each block with what the function returns for it."""

    def __init__(self, source: Feed, function: Closure) -> None:
        self._source = source
        self._function = function
        self._tuning = source.stage.tuning
        self._is_pure = False
        self._pace = function.routine.pace
        self._suspects = 0  # the elements left of a block that raised

    def read(self, limit: int) -> tuple[Block, Block]:
        """Takes elements and gives them with their results; two empty blocks at the end."""
        self._is_pure = self._is_pure or self._function.is_pure  # a table may be filled by now
        if not self._is_pure:
            element = self._source.next()
            if element is None:
                return EMPTY_BLOCK, EMPTY_BLOCK
            return Block.of([element]), Block.of([self._function(*element)])
        block = self._source.peek(portion(limit, self._pace.count))
        if not block.count:
            return block, block
        start = time.perf_counter()
        results = self._on_block(block) or self._by_element(block)
        self._source.advance(results.count)
        self._suspects = max(0, self._suspects - results.count)
        self._pace.observe(results.count, results.nbytes, time.perf_counter() - start)
        return block.between(0, results.count), results

    def _on_block(self, block: Block) -> Block | None:
        if self._suspects or not self._tuning.whole_blocks:
            return None
        # One element runs faster on its own, unless it may be a whole batch of packed variants.
        may_be_packed = self._function.routine.returns_variants or any(
            column.is_packed for column in block.columns
        )
        if block.count == 1 and not may_be_packed:
            return None
        try:
            return self._function.on_block(block)
        except Exception:
            self._suspects = block.count
            return None

    def _by_element(self, block: Block) -> Block:
        """The results up to the first error. The element that raised stays for the next read."""
        results: list[Element] = []
        for element in block:
            try:
                results.append(self._function(*element))
            except errors.DeadlineExceededError:
                raise
            except errors.OpError:
                if results:
                    break
                self._source.advance(1)
                self._suspects = max(0, self._suspects - 1)
                raise
        return Block.of(results)
