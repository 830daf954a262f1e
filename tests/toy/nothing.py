from toy.run import counted


def run(options):
    return counted("kit nothing", options.size)
