"""The five published methods. `contract` says what each one's package holds."""

# Each method, and the stage of `Screener` that it can stand in for.
STAGES = {
    "device-clustering": "device",
    "adversarial-typing": "cervix_type",
    "yolo-blur": "detector",
    "ynet": "segmenter",
    "ivanet": "via",
}
