from dataclasses import dataclass

from cervix_models.papers.contract import option, require


@dataclass(frozen=True)
class Settings:
    image_size: int = option(200, "Side in pixels of the crop, and of the region after zooming in on it.")
    correlation_limit: float = option(0.9, "A feature is dropped if it correlates more than this with one kept.")
    folds: int = option(25, "Cross-validation folds, by patient.")
    recall: float = option(0.8, "The classifier with the best precision at this recall is chosen.")

    def __post_init__(self) -> None:
        rules = {
            "--image-size must be 32 or more": self.image_size >= 32,
            "--correlation-limit must be above 0 and at most 1": 0 < self.correlation_limit <= 1,
            "--folds must be 2 or more": self.folds >= 2,
            "--recall must be above 0 and at most 1": 0 < self.recall <= 1,
        }
        require(rules)
