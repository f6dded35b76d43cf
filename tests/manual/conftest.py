from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(params=PAGES, ids=lambda page: page.stem)
def page(request):
    """Each page of the manual."""
    return request.param


@pytest.fixture
def root():
    return ROOT
