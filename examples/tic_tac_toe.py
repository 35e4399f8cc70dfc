"""Evolve a tic-tac-toe player by self-play, count the lines of play in which it can lose, and play against it.

The network sees +1 for its own marks, -1 for the other's and 0 for free squares, and takes the free square
with the highest output.
"""

import argparse
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import jann

ROWS = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))
GAMES = 16  # on each side, in one pairing
SLIP = 0.8  # the chance that the opponent moves at random: two fixed players would only ever play one game


def positions() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every position, the empty board first: the board as its mover sees it, the position that each square
    leads to (itself, if that is no move), and whether the mover has lost."""
    boards: list[tuple[int, ...]] = [(0,) * 9]
    numbers, following, lost = {boards[0]: 0}, [], []
    for number, board in enumerate(boards):  # the list grows as new boards are found
        lost.append(any(board[a] == board[b] == board[c] == -1 for a, b, c in ROWS))
        following.append([number] * 9)
        for square in range(9):
            if not (lost[-1] or board[square]):
                after = tuple(-1 if i == square else -mark for i, mark in enumerate(board))
                if after not in numbers:
                    numbers[after] = len(boards)
                    boards.append(after)
                following[-1][square] = numbers[after]
    return np.array(boards, np.float32), np.array(following, np.int32), np.array(lost)


BOARDS, NEXT, LOST = positions()
OVER = LOST | BOARDS.all(1)
MOVER = np.count_nonzero(BOARDS, axis=1) % 2  # 0 for X, who begins


def best_free(values: jax.Array, boards: jax.Array) -> jax.Array:
    """The free square with the highest value."""
    return jnp.where(boards == 0, values, -jnp.inf).argmax(-1)


def moved(net: jann.Network, position: Any) -> jax.Array:
    """The positions after the network's move."""
    boards = jnp.asarray(BOARDS)[position]
    return jnp.asarray(NEXT)[position, best_free(jann.runner(net, boards), boards)]


def play(a: jann.Network, b: jann.Network, key: jax.Array) -> jax.Array:
    """Minus the share of games that ``a`` loses, on both sides, to a ``b`` that slips. A win is worth a draw."""
    side = np.arange(2 * GAMES) % 2

    def turn(position: jax.Array, inputs: tuple[Any, jax.Array]) -> tuple[jax.Array, None]:
        boards, (waits, noise) = jnp.asarray(BOARDS)[position], inputs
        square = best_free(jnp.where(noise[:, 9:] < SLIP, noise[:, :9], jann.runner(b, boards)), boards)
        return moved(a, jnp.where(waits, position, jnp.asarray(NEXT)[position, square])), None

    waits = (np.arange(5)[:, None] == 0) & (side == 0)  # b skips its first turn where a begins
    end, _ = jax.lax.scan(turn, jnp.zeros(2 * GAMES, jnp.int32), (waits, jax.random.uniform(key, (5, 2 * GAMES, 10))))
    return -(jnp.asarray(LOST)[end] & (jnp.asarray(MOVER)[end] == side)).mean()


def losing_lines(net: jann.Network, key: Any = None) -> jax.Array:
    """The number of games that the network loses, as X or as O, among all that any opponent could play."""
    chosen = moved(net, np.arange(len(BOARDS)))

    def back(_: int, counts: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        mine, theirs = counts  # from each position, with the network or the opponent to move
        return jnp.where(OVER, LOST, theirs[chosen]), jnp.where(OVER, 0, mine[NEXT].sum(1, where=BOARDS == 0))

    mine, theirs = jax.lax.fori_loop(0, 10, back, (jnp.zeros(len(BOARDS)),) * 2)
    return mine[0] + theirs[0]


def shown(position: int) -> str:
    """The board, with numbers on its free squares."""
    marks = BOARDS[position] * (-1 if MOVER[position] else 1)
    cells = ["X" if mark > 0 else "O" if mark < 0 else str(square + 1) for square, mark in enumerate(marks)]
    return "\n" + "\n---+---+---\n".join(" " + " | ".join(cells[row : row + 3]) for row in (0, 3, 6))


def against_person(net: jann.Network, side: int) -> None:
    """One game in the terminal, with the person as X (side 0) or as O."""
    position = 0
    while not OVER[position]:
        if MOVER[position] != side:
            position = int(moved(net, position))
            continue
        free = [str(square + 1) for square in np.flatnonzero(BOARDS[position] == 0)]
        print(shown(position))
        while (answer := input(f"Your {'XO'[side]}: ").strip()) not in free:
            print(f"Type one of {', '.join(free)}.")
        position = NEXT[position, int(answer) - 1]
    print(shown(position))
    print("A draw." if not LOST[position] else "You lose." if MOVER[position] == side else "You win.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--play", type=str.upper, choices=("X", "O"), help="then play a game with this mark; X begins")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--generations", type=int, default=2000, help="the most to run")
    args = parser.parse_args()

    net = jann.create(9, 64, 9, hidden="relu", output="linear", key=args.seed)
    print(f"at the start: loses {losing_lines(net):.0f} lines of play", flush=True)
    # Only the order of the outputs matters, so without decay the weights outgrow the noise and the search stalls.
    strategy = jann.strategies.OpenES(128, sigma=0.15, optimizer=optax.adamw(0.05, weight_decay=0.1))
    result = jann.evolve(
        net,
        jann.Tournament(play, rivals=2, champions=2),
        strategy,
        generations=args.generations,
        validation=jann.Loss(losing_lines),  # it picks the network and stops the run; the search never sees it
        validate_every=10,
        target=0,
        patience=math.inf,
        key=args.seed,
    )
    print(f"after {result.steps} generations ({result.seconds:.0f} s): loses {result.score:.0f} lines of play")
    if args.play:
        try:
            against_person(result.network, "XO".index(args.play))
        except (EOFError, KeyboardInterrupt):
            print("\nGame abandoned.")


if __name__ == "__main__":
    main()
