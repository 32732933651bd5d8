"""The small CNN, declared as pretrained, for checking algorithms that require pretraining."""

from twa.models import cnn


class Settings(cnn.Settings):
    def is_pretrained(self) -> bool:
        return True


build = cnn.build
