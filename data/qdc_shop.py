"""jtc generate --config=qdc_shop

Makes data/qdc_shop.npz: how many customers of an invented shop each of 1,000 queries finds.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sql"
    config.source = "synthetic_shop"
    config.tables = ("orders", "customers")
    config.join = (("orders.customer_id", "customers.id"),)
    config.where = "(amount AND placed) OR age"
    config.distinct = "customer_id"
    config.axes = {
        "amount": {"thresholds": (15, 25, 40, 60, 100)},
        "placed": {"thresholds": ("2022-07-01", "2023-01-01", "2023-07-01", "2024-01-01", "2024-07-01")},
        "age": {"thresholds": (25, 35, 45, 55, 65)},
    }
    return config
