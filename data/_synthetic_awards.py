"""python data/_synthetic_awards.py > data/synthetic_awards.csv

Synthetic procurement awards: no contract, buyer or supplier in them is real. A contract's trade shows in its
description, and its region in its buyer. Its winner is usually one of two suppliers of that trade and region.
"""

import csv
import datetime
import random
import sys

TRADES = {
    "Paving": ("asphalt", "pavements", "kerbs", "potholes", "road markings"),
    "Water": ("water mains", "sewers", "pumps", "valves", "drains"),
    "Software": ("servers", "databases", "licences", "networks", "laptops"),
    "Parks": ("trees", "lawns", "playgrounds", "hedges", "flower beds"),
    "Fleet": ("trucks", "buses", "tyres", "engines", "trailers"),
}
REGIONS = ("North", "South", "East")
WORK = ("Repair", "Supply", "Inspection", "Replacement")

draw = random.Random(0)
writer = csv.writer(sys.stdout, lineterminator="\n")
writer.writerow(["contract", "buyer", "procedure", "supplier", "amount", "award_date", "description"])
for number in range(1, 241):
    trade, region = draw.choice(list(TRADES)), draw.choice(REGIONS)
    home = region if draw.random() < 0.85 else draw.choice(REGIONS)
    first, second = draw.sample(TRADES[trade], 2)
    writer.writerow(
        [
            f"C{number:03}",
            f"{region} Council",
            draw.choice(["open", "restricted"]),
            f"Synthetic {trade} {home} {draw.choice('AAB')}",
            round(draw.lognormvariate(10 + list(TRADES).index(trade) / 2, 0.7)),
            datetime.date(2022, 1, 1) + datetime.timedelta(days=4 * number),
            f"{draw.choice(WORK)} of {first} and {second} for the council",
        ]
    )
