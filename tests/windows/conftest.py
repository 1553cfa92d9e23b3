from program import UNDER_WINE

assert UNDER_WINE, "these tests are for the Windows program; scripts/test-windows runs them"
