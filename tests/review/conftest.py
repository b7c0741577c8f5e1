import pytest

import notebook_outliers as nbo

from ..report.conftest import penguins

__all__ = ["penguins"]


@pytest.fixture
def review(penguins):
    review = nbo.Review(penguins)
    review.mark("reject", positions=[5, 30], note="Waage prüfen")
    review.mark("keep", positions=[7])
    return review


def state(review):
    return review.to_frame().to_dict("index"), review.corrections().to_dict("records")
