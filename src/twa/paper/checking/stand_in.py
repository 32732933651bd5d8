"""The small CNN, passed off as pretrained for an algorithm that takes no other."""

from twa.models import cnn


class Settings(cnn.Settings):
    def is_pretrained(self) -> bool:
        return True


build = cnn.build
