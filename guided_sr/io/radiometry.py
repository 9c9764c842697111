"""From a FLIR camera's raw counts to temperatures."""

from dataclasses import dataclass

import numpy as np

ZERO_CELSIUS = 273.15


@dataclass(frozen=True)
class Calibration:
    """A camera's constants and the scene's conditions. Temperatures are in kelvin."""

    emissivity: float
    distance: float
    reflected: float
    air: float
    window: float
    window_transmission: float
    humidity: float
    """From 0 to 1."""
    planck_r1: float
    planck_b: float
    planck_f: float
    planck_o: float
    planck_r2: float
    alpha_1: float
    alpha_2: float
    beta_1: float
    beta_2: float
    x: float

    def celsius(self, raw: np.ndarray) -> np.ndarray:
        """Undo what lies between the object and the sensor: air, a window halfway, and more air.

        A count that no temperature explains gives NaN.
        """
        with np.errstate(all="ignore"):
            air, signal = self._half_path_transmission(), raw.astype(np.float64)
            layers = [
                (air, self.air),
                (self.window_transmission, self.window),
                (air, self.air),
                (self.emissivity, self.reflected),
            ]
            for passed, kelvin in layers:
                signal = (signal - (1 - passed) * self._signal(kelvin)) / passed
            ratio = self.planck_r1 / (self.planck_r2 * (signal + self.planck_o)) + self.planck_f
            kelvins = self.planck_b / np.log(ratio)
            return np.where(np.isfinite(kelvins) & (kelvins > 0), kelvins - ZERO_CELSIUS, np.nan)

    def _signal(self, kelvin: float) -> float:
        """The count that a black body gives."""
        exponential = np.exp(np.divide(self.planck_b, kelvin))
        return self.planck_r1 / (self.planck_r2 * (exponential - self.planck_f)) - self.planck_o

    def _half_path_transmission(self) -> float:
        vapour = np.polyval([6.8455e-7, -2.7816e-4, 6.939e-2, 1.5587], self.air - ZERO_CELSIUS)
        water, path = np.sqrt(self.humidity * np.exp(vapour)), np.sqrt(self.distance / 2)
        first = np.exp(-path * (self.alpha_1 + self.beta_1 * water))
        second = np.exp(-path * (self.alpha_2 + self.beta_2 * water))
        return self.x * first + (1 - self.x) * second
