import pytest

import notebook_outliers as nbo


@pytest.fixture
def penguins():
    """Row 5 has its mass in kilograms, and row 30 has the length and depth of its bill swapped."""
    table = nbo.datasets.load_penguins()
    table.loc[5, "body_mass_g"] = 3.65
    table.loc[30, ["bill_length_mm", "bill_depth_mm"]] = [16.7, 39.5]
    return table


@pytest.fixture
def review(penguins):
    review = nbo.Review(penguins)
    review.mark("reject", positions=[5, 30], note="Waage prüfen")
    review.mark("keep", positions=[7])
    return review


def state(review):
    return review.to_frame().to_dict("index"), review.corrections().to_dict("records")
