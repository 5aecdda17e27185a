"""The page that ``fit --html`` writes. Its entry point is `sidemetric._page.page.page`."""
