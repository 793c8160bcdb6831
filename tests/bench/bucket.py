"""What tests/bench/inspect does with a MinIO bucket that anybody may read.

bucket.py list URL PREFIX    fetches every page of a listing over one connection, and prints the number of objects
bucket.py copy OBJECT        gives an object's folder on the server's disk a copy for each name on standard input
"""

import re
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

NEXT_PAGE = re.compile(rb"<NextContinuationToken>([^<]+)<")


def count_objects(url: str, prefix: str) -> int:
    bucket = urlsplit(url)
    connection = HTTPConnection(bucket.netloc)
    query = {"list-type": "2", "delimiter": "/", "prefix": prefix}
    count = 0
    while True:
        connection.request("GET", f"{bucket.path}?{urlencode(query)}")
        page = connection.getresponse().read()
        count += page.count(b"<Key>")
        token = NEXT_PAGE.search(page)
        if token is None:
            return count
        query["continuation-token"] = token[1].decode()


def copy_object(original: Path) -> None:
    """MinIO keeps a small object in one file that does not hold its name. This takes seconds, and uploads minutes."""
    content = (original / "xl.meta").read_bytes()
    for name in sys.stdin:
        copy = original.with_name(name.strip())
        copy.mkdir()
        (copy / "xl.meta").write_bytes(content)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["list", url, prefix]:
            print(count_objects(url, prefix))
        case ["copy", original]:
            copy_object(Path(original))
        case _:
            sys.exit(__doc__)
