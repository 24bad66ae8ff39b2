import pytest

from tests.support import write_slide


@pytest.fixture(scope="session")
def scans(tmp_path_factory, specimen):
    """The bytes of six different slides of one small tile each."""
    folder = tmp_path_factory.mktemp("scans")
    parts = [specimen[0][300:492, left : left + 192] for left in range(300, 900, 100)]
    return [write_slide(folder / "part.svs", part, levels=(1,)).read_bytes() for part in parts]


@pytest.fixture
def put(scans, tmp_path):
    """Put a slide at a path under `tmp_path`. Each is another scan unless its number is given."""
    numbers = iter(range(len(scans)))

    def put(name, number=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(scans[next(numbers) if number is None else number])
        return path

    return put
