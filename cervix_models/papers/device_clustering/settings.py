from dataclasses import asdict, dataclass

from cervix_models.papers.contract import option, require


@dataclass(frozen=True)
class Settings:
    image_size: int = option(224, "side of the cervix crop, in pixels")
    pretrained: bool = option(True, "take features from ImageNet weights, not random ones")
    balance: bool = option(True, "weight every device equally in training, as the paper's nearly are by their counts")
    code_width: int = option(100, "hidden units of the autoencoder")
    resnet_epochs: int = option(1000, "epochs of the autoencoder on ResNet-50 features")
    vgg_epochs: int = option(1000, "epochs of the autoencoder on VGG16 features")
    batch_size: int = option(256, "rows in a step, except on VGG16 features")
    vgg_batch_size: int = option(16, "rows in a step on VGG16 features")
    learning_rate: float = option(0.001, "Adam's learning rate")
    starts: int = option(20, "k-means starts, of which the one with least inertia is kept")
    iterations: int = option(50_000, "most steps with the clustering layer")
    update_interval: int = option(100, "steps between updates of the target distribution")
    tolerance: float = option(0.001, "stop when a smaller share of rows changes cluster between updates")
    baseline_size: int = option(224, "side of the crop that DEC and DCEC see, a multiple of 8")
    baseline_epochs: int = option(200, "epochs of DEC's and DCEC's autoencoders")
    baseline_iterations: int = option(50_000, "most steps of DEC and DCEC with the clustering layer")

    def __post_init__(self) -> None:
        numbers = {name: value for name, value in asdict(self).items() if not isinstance(value, bool)}
        for name, value in numbers.items():
            require({f"--{name.replace('_', '-')} must be a number above 0, not {value}": 0 < value < float("inf")})
        rules = {
            "--image-size must be 32 or more, because VGG16 halves it five times": self.image_size >= 32,
            "--baseline-size must be a multiple of 8, because DCEC halves it three times": self.baseline_size % 8 == 0,
            "--tolerance is a share of the rows, so it must be below 1": self.tolerance < 1,
        }
        require(rules)
