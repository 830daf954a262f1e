"""An interactive page about the winner's curse."""
