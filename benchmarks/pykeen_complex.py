"""Train PyKEEN's ComplEx on a folder's train.tsv.gz, and score the triples of another's asked.tsv.

It runs in a Python of its own, and prints the seconds that training took.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop
from pykeen.triples import TriplesFactory

EPOCHS = 40

data, folder = map(Path, sys.argv[1:])
triples = TriplesFactory.from_labeled_triples(
    np.loadtxt(data / "train.tsv.gz", str), create_inverse_triples=True
)
model = ComplEx(
    triples_factory=triples,
    embedding_dim=64,
    loss="crossentropy",
    entity_initializer="xavier_normal",
    relation_initializer="xavier_normal",
    regularizer_kwargs={"weight": 0.05, "p": 3.0, "normalize": False},
    random_seed=0,
)
loop = LCWATrainingLoop(
    model=model, triples_factory=triples, optimizer=torch.optim.Adam(model.parameters(), 0.01)
)
start = time.perf_counter()
loop.train(
    triples_factory=triples, num_epochs=EPOCHS, batch_size=512, label_smoothing=0.1, use_tqdm=False
)
print(time.perf_counter() - start)

entities, relations = triples.entity_to_id, triples.relation_to_id
rows = [
    (entities[h], relations[r], entities[t]) for h, r, t in np.loadtxt(folder / "asked.tsv", str)
]
with torch.no_grad():
    np.save(folder / "scores.npy", model.predict_hrt(torch.tensor(rows))[:, 0].numpy())
