"""A kernel for UCB, which takes one root a round and not one for each agent.

Only the winner's counts change in a round, so each score is kept as `mean + spread x radius`, in single
precision. That names the winner, and wherever rounding could name another, the scores are worked out exactly.
So are the prices that are asked for. Those agents' ledgers are as in `kernel.play_all`, bit for bit.
"""
