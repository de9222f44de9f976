"""An invented shop, for examples that need no download. Its columns are correlated, and some have NULLs."""

import numpy as np

_CUSTOMERS, _ORDERS = 5_000, 40_000
_CITIES = np.array(["Aarhus", "Bern", "Cork", "Delft", "Evora", "Fez", "Graz", "Hull", "Izmir", "Jena"])


def tables() -> dict[str, dict[str, list[str]]]:
    """Each table's columns, as the text of their cells."""
    random = np.random.RandomState(0)  # Unlike default_rng, it draws the same in every NumPy release.
    wealth, loyalty = random.normal(size=(2, _CUSTOMERS))
    age = np.clip(42 + 9 * wealth + random.normal(0, 8, _CUSTOMERS), 18, 90).astype(int)
    city = _CITIES[np.clip(5 + 1.5 * wealth + random.normal(0, 2, _CUSTOMERS), 0, 9).astype(int)]

    buyer = random.choice(_CUSTOMERS, _ORDERS, p=np.exp(loyalty) / np.exp(loyalty).sum())
    day = (1460 * random.beta(2 + np.exp(wealth[buyer]), 2)).astype(int)
    amount = np.exp(3 + 0.6 * wealth[buyer] + day / 1460 + random.normal(0, 0.5, _ORDERS))

    def text(values: np.ndarray, missing: float = 0.0) -> list[str]:
        return np.where(random.random_sample(len(values)) < missing, "", values.astype(str)).tolist()

    return {
        "orders": {
            "customer_id": text(buyer),
            "placed": text(np.datetime64("2021-01-01") + day.astype("timedelta64[D]")),
            "amount": text(amount.round(2), missing=0.02),
        },
        "customers": {"id": text(np.arange(_CUSTOMERS)), "age": text(age, missing=0.05), "city": text(city)},
    }
