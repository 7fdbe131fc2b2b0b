# SPDX-License-Identifier: GPL-2.0
"""Work for solvers, graph layout and sequence analysis."""

import itertools
import random
from pathlib import Path


def write_colouring(path: Path, rng: random.Random, nodes: int) -> None:
    """Clauses that ask for four colours of a graph that has such a colouring."""
    colours = range(1, 5)
    clauses = [[4 * node + colour for colour in colours] for node in range(nodes)]
    for _ in range(4 * nodes):
        a = rng.randrange(nodes - 40)
        b = a + rng.choice([step for step in range(40) if step % 4])
        clauses += [[-4 * a - colour, -4 * b - colour] for colour in colours]
    path.write_text(f"p cnf {4 * nodes} {len(clauses)}\n"
                    + "".join(" ".join(map(str, clause)) + " 0\n" for clause in clauses))


def write_schedules(path: Path, rng: random.Random, queries: int) -> None:
    """For an SMT solver: can eight jobs share one machine, and all end in time?"""
    lines = [f"(declare-const t{job} Int)" for job in range(8)]
    for _ in range(queries):
        lengths = [rng.randint(1, 20) for _ in range(8)]
        lines += ["(push)", *(f"(assert (<= {rng.randrange(20)} t{job} {sum(lengths) + 20}))"
                              for job in range(8))]
        lines += [f"(assert (or (<= (+ t{a} {lengths[a]}) t{b}) (<= (+ t{b} {lengths[b]}) t{a})))"
                  for a, b in itertools.combinations(range(8), 2)]
        lines += ["(check-sat)", "(pop)"]
    path.write_text("\n".join(lines) + "\n")


def edges(rng: random.Random, nodes: int) -> list[tuple[int, int]]:
    """Of a graph like one of calls: each node has one or two parents not far above it."""
    return [(rng.randrange(max(0, node - 40), node), node)
            for node in range(1, nodes) for _ in range(rng.randint(1, 2))]


def write_graph(path: Path, rng: random.Random, nodes: int) -> None:
    arrows = "".join(f"n{a} -> n{b};\n" for a, b in edges(rng, nodes))
    path.write_text(f"digraph {{\n{arrows}}}\n")


def write_reach(path: Path, rng: random.Random, nodes: int) -> None:
    path.write_text("".join(f"edge({a},{b}).\n" for a, b in edges(rng, nodes))
                    + "reach(X,Y) :- edge(X,Y).\nreach(X,Z) :- reach(X,Y), edge(Y,Z).\n"
                    "below(X,N) :- edge(X,_), N = #count { Y : reach(X,Y) }.\n#show below/2.\n")


def bases(rng: random.Random, length: int) -> str:
    return rng.randbytes(length).translate(b"ACGT" * 64).decode()


def mutate(rng: random.Random, sequence: str) -> str:
    """Changes about one base in forty."""
    letters = list(sequence)
    for place in rng.sample(range(len(letters)), len(letters) // 40):
        letters[place] = rng.choice(["A", "C", "G", "T", "", "AT"])
    return "".join(letters)


def write_genome(path: Path, rng: random.Random, reads: int) -> None:
    genome = bases(rng, 2 * 10**6)
    starts = (rng.randrange(len(genome) - 4000) for _ in range(reads))
    path.mkdir()
    (path / "genome.fa").write_text(f">genome\n{genome}\n")
    (path / "reads.fa").write_text("".join(
        f">read{number}\n{mutate(rng, genome[start:start + rng.randint(500, 4000)])}\n"
        for number, start in enumerate(starts)))


def write_amplicons(path: Path, rng: random.Random, reads: int) -> None:
    species = [bases(rng, 250) for _ in range(200)]
    path.write_text("".join(f">read{number}\n{mutate(rng, rng.choice(species))}\n"
                            for number in range(reads)))


def write_alignments(path: Path, rng: random.Random, reads: int) -> None:
    genome = bases(rng, 10**6)
    starts = (rng.randrange(len(genome) - 100) for _ in range(reads))
    path.write_text(f"@SQ\tSN:genome\tLN:{len(genome)}\n" + "".join(
        f"read{number}\t0\tgenome\t{start + 1}\t60\t100M\t*\t0\t0\t{genome[start:start + 100]}\t*\n"
        for number, start in enumerate(starts)))
