"""The method itself. It needs torch alone and works on any module."""
