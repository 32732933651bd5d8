"""The small CNN, claiming that its random start is pretrained."""

from twa.models import cnn


class Settings(cnn.Settings):
    def is_pretrained(self):
        return True


build = cnn.build
