from manual import command_ot, command_sgd


def follow(page):
    command_ot.follow(page)
    command_sgd.follow(page)
