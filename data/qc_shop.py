"""jtc generate --config=qc_shop

Makes data/qc_shop.npz: the row counts of 1,000 queries on an invented shop's orders and customers.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.task = "sql"
    config.source = "synthetic_shop"
    config.tables = ("orders", "customers")
    config.join = (("orders.customer_id", "customers.id"),)
    config.where = "amount AND placed AND city"
    config.axes = {
        "amount": {"quantiles": 5},
        "placed": {"quantiles": 5},
        "city": {"thresholds": ("C", "E", "F", "G", "I")},
    }
    return config
