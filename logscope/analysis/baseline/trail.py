"""The lines that carry a request id, as plain data. A healthy log's trail shows how requests usually go."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Trail:
    """Each array has a row for each record."""

    services: list[str]
    service: NDArray[np.int64]
    """An index into `services`."""
    request: NDArray[np.int64]
    """A number for each request id, or -1."""
    time: NDArray[np.int64]
    template: NDArray[np.int64]
    level: NDArray[np.int64]

    def only(self, rows: NDArray[np.int64]) -> "Trail":
        columns = (self.service, self.request, self.time, self.template, self.level)
        return Trail(self.services, *(column[rows] for column in columns))

    def after(self, earlier: "Trail") -> "Trail":
        """Both as one, as if this came right after the other. Their template ids must be of one table."""
        services = list(dict.fromkeys([*self.services, *earlier.services]))
        renumbered = np.array([services.index(name) for name in earlier.services])
        return Trail(
            services,
            np.append(renumbered[earlier.service], self.service),
            np.append(np.where(earlier.request < 0, -1, earlier.request + self.request.max() + 1), self.request),
            np.append(earlier.time - earlier.time.max() + self.time.min(), self.time),
            np.append(earlier.template, self.template),
            np.append(earlier.level, self.level),
        )
