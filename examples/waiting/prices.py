"""Eight threads look up the prices of 200 items, through a cache that they share."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

cache: dict[int, int] = {}
lock = threading.Lock()


def fetch(item: int) -> int:
    time.sleep(0.005)  # stands for a request to a server
    return item * 37 % 101


def price(item: int) -> int:
    with lock:
        if item not in cache:
            cache[item] = fetch(item)
        return cache[item]


with ThreadPoolExecutor(8) as pool:
    print("total", sum(pool.map(price, range(200))))
