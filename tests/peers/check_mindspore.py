"""MindSpore gives the same rows from a pipeline that dagcut has regrouped."""

import json
import unittest
from pathlib import Path

import mindspore.dataset as ds
import numpy as np
from command import dagcut
from mindspore.dataset import transforms, vision
from PIL import Image


def make_images():
    random = np.random.default_rng(0)
    for i in range(4):
        Path(f"images/{i % 2}").mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 255, (16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(f"images/{i % 2}/{i}.png")


def branch(size):
    sampler = ds.SequentialSampler()
    sampler.add_child(ds.DistributedSampler(1, 0, shuffle=False))
    steps = [vision.Decode(), vision.Resize(size), vision.CenterCrop(8), vision.HWC2CHW()]
    images = ds.ImageFolderDataset("images", sampler=sampler).map(steps, "image", "pixels")
    labels = ds.ImageFolderDataset("images", shuffle=False).project(["label"])
    steps = [transforms.OneHot(2), transforms.TypeCast(np.float32)]
    labels = labels.map(steps, "label", "hot").rename("hot", "target")
    return ds.zip((images, labels))


def rows(pipeline):
    return list(pipeline.create_dict_iterator(num_epochs=1, output_numpy=True))


class Pipelines(unittest.TestCase):
    def setUp(self):
        make_images()
        self.pipeline = (branch(8) + branch(12)).batch(2)
        ds.serialize(self.pipeline, "in.json")

    def test_nothing_is_lost(self):
        dagcut("convert", "in.json", "g.dagcut")
        dagcut("convert", "g.dagcut", "out.json")
        before, after = Path("in.json"), Path("out.json")
        self.assertEqual(json.loads(after.read_text()), json.loads(before.read_text()))
        self.assertEqual(after.stat().st_mode, before.stat().st_mode)

    def test_the_rows_are_the_same_after_partitioning(self):
        expected = rows(self.pipeline)
        self.assertEqual(len(expected), 4)
        for choice in ("--ops Resize,CenterCrop,TypeCast", "--except-ops Decode,OneHot"):
            dagcut("partition", "in.json", *choice.split(), "-o", "cut.json")
            dagcut("inline", "cut.json", "-o", "back.json")
            for name in ("cut.json", "back.json"):
                with self.subTest(choice=choice, file=name):
                    got = rows(ds.deserialize(json_filepath=name))
                    np.testing.assert_equal(got, expected)
                    self.assertEqual(list(got[0]), list(expected[0]))

    def test_a_column_lists_its_operations(self):
        steps = dagcut("info", "in.json", "--column", "target", "--json")["operations"]
        self.assertEqual([step["op"] for step in steps], ["OneHot", "TypeCast"] * 2)


unittest.main()
