"""Tables as people really save them, and as spreadsheets safely open them."""
