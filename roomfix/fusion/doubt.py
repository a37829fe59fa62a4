"""The rules for doubting a pose, beyond its odds: idle rivals, magnets, jumps and being carried at rest."""

import numpy as np

from roomfix.core.results import Fix, Sighting
from roomfix.fusion.bank import Bank
from roomfix.fusion.leader import agreeing_with
from roomfix.fusion.sense import Felt, Sense
from roomfix.fusion.standstill import Standstill
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap

_MOST_LOSS = 2.0
_JUMP_REFUTES = 8
_DOUBTING = 3
"""After this many refutations the pose only coasts, and another is looked for."""
_COASTING_M = 3.0


class Doubt:
    def __init__(self, field: FieldMap | None, grain: float) -> None:
        self._grain, self._coasting_after = grain, max(_COASTING_M, 2 * grain)
        self._standstill = Standstill(field)
        self._set_aside: tuple[Bank, Fix] | None = None

    def coasts(self, leader: Bank) -> bool:
        return bool(leader.unconfirmed[0] > self._coasting_after or leader.refuted[0] >= _DOUBTING)

    def wear_out(self, bank: Bank, leader: Bank | None, stride: Stride) -> None:
        """Only the published pose may coast. Off the map nothing would ever refute a mere rival."""
        idle = bank.unconfirmed > 2 * self._coasting_after
        if idle.any():
            idle &= ~agreeing_with(bank, leader, self._grain) if leader else True
            bank.odds -= idle * stride.length / self._grain

    def weather(self, felt: Felt, leader: Bank, sense: Sense) -> None:
        """Lets the published pose outlast a magnet, which comes on gently and passes in a dozen strides."""
        bank, held = felt.bank, agreeing_with(felt.bank, leader, self._grain)
        bank.odds[held] = np.maximum(bank.odds, felt.odds_before - _MOST_LOSS)[held]
        refuted = bank.refuted[np.where(held, bank.odds, -np.inf).argmax()]
        if refuted == 1 and felt.jumped:
            bank.refuted[held] += _JUMP_REFUTES
            sense.forget()
        elif refuted == _DOUBTING:
            # If the robot was carried, the trail before the refutations was driven somewhere else.
            sense.forget(but=_DOUBTING - 1)

    def sets_aside(self, stride: Stride, bank: Bank, fix: Fix | None) -> bool:
        """Whether the robot has just come to seem to stand elsewhere. Its hypotheses are then kept here."""
        self._standstill.feel(stride)
        if not self._standstill.displaced or self._set_aside or not fix:
            return False
        self._set_aside = bank, fix
        return True

    def taken_back(self) -> Bank | None:
        """What was set aside, once the sensors show the old place again."""
        if not self._set_aside or self._standstill.displaced:
            return None
        bank, self._set_aside = self._set_aside[0], None
        return bank

    def see_at_rest(self, sighting: Sighting, fix: Fix | None) -> None:
        if held := self._set_aside[1] if self._set_aside else fix:
            self._standstill.see(sighting, held)

    def end_rest(self) -> None:
        self._standstill.reset()
        self._set_aside = None
