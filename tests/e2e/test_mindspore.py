"""MindSpore's data pipelines. tests/peers has MindSpore itself run what dagcut writes."""

import stat
import subprocess

import pytest
from harness import BUILD, ROOT
from samples import dataset, loaded, mapped, pipeline, saved


def maps(tree):
    """Each Map from the sources up, as (operations, inputs, outputs, offloaded)."""
    found = [each for child in tree["children"] for each in maps(child)]
    if tree["op_type"] == "Map":
        names = " ".join(each["tensor_op_name"] for each in tree["operations"])
        found.append((names, tree["input_columns"], tree["output_columns"], "offload" in tree))
    return found


def column(dagcut, model, name):
    return [step["op"] for step in dagcut.json("info", model, "--column", name)["operations"]]


def test_partitioning_regroups_operations_into_marked_maps(dagcut, tmp_path):
    original = saved(tmp_path / "in.json", pipeline())
    dagcut("partition", original, "--ops", "Resize,Rescale,Lookup", "-o", "out.json")

    assert maps(loaded(tmp_path / "out.json")) == [
        ("Decode", ["image"], ["image"], False),
        ("Resize Rescale", ["image"], ["image"], True),
        ("HwcToChw", ["image"], ["pixels"], False),
        ("OneHot", ["label"], [], False),
        ("Lookup", [], [], True),
    ]
    assert stat.S_IMODE((tmp_path / "out.json").stat().st_mode) == 0o600
    assert dagcut.json("info", "out.json")["fused"] == 1
    steps = dagcut.json("info", "out.json", "--column", "pixels")["operations"]
    assert [step["backend"] for step in steps] == [None, "ops", "ops", None]
    assert steps[1]["parameters"] == {"size": [8], "fill": [1, 0.5]}

    dagcut("convert", "out.json", "again.json")
    assert loaded(tmp_path / "again.json") == loaded(tmp_path / "out.json")
    dagcut("inline", "out.json", "-o", "back.json")
    assert loaded(tmp_path / "back.json") == pipeline()


def test_pieces_of_a_map_that_were_edited_stay_apart(dagcut, tmp_path):
    original = mapped(dataset("MnistDataset"), ["image"], [], "Pad", "Crop")
    dagcut("partition", saved(tmp_path / "in.json", original), "--ops", "Pad", "-o", "out.json")
    edited = loaded(tmp_path / "out.json")
    edited["children"][0]["num_parallel_workers"] = 99
    dagcut("inline", saved(tmp_path / "edited.json", edited), "-o", "back.json")

    assert loaded(tmp_path / "back.json")["children"][0]["num_parallel_workers"] == 99


@pytest.mark.parametrize("offload", [False, True, None])
def test_inlining_restores_the_offload_setting(dagcut, tmp_path, offload):
    source = dataset("MnistDataset", offload=offload)
    original = mapped(source, ["image"], [], "Rescale") | {"offload": offload}
    model = saved(tmp_path / "in.json", original)
    dagcut("partition", model, "--except-ops", "", "-o", "out.json")
    assert loaded(tmp_path / "out.json")["offload"] is True
    dagcut("inline", "out.json", "-o", "back.json")
    assert loaded(tmp_path / "back.json") == original


def test_a_map_is_cut_only_where_its_columns_are_known(dagcut, tmp_path):
    source = dataset("MnistDataset")
    one = mapped(source, ["image"], ["a", "b"], "Rescale", "Duplicate", "Fill")
    dagcut("partition", saved(tmp_path / "one.json", one), "--ops", "Duplicate", "-o", "out.json")
    assert [each[1:3] for each in maps(loaded(tmp_path / "out.json"))] == [
        (["image"], ["image"]),
        (["image"], ["a", "b"]),
        (["a", "b"], ["a", "b"]),
    ]
    two = saved(tmp_path / "two.json", mapped(source, ["image"], [], "Duplicate", "Concatenate"))
    assert "cannot be split" in dagcut.fails("partition", two, "--ops", "Duplicate", "-o", "o.json")


@pytest.mark.parametrize(
    ("name", "operations"),
    [
        ("pixels", ["Decode", "Resize", "Rescale", "HwcToChw"]),
        ("label", ["OneHot"]),
        ("ids", ["Lookup"]),
    ],
)
def test_a_column_is_followed_through_renaming_and_zip(dagcut, tmp_path, name, operations):
    assert column(dagcut, saved(tmp_path / "in.json", pipeline()), name) == operations


def test_columns_under_concat_and_columns_that_are_not_there(dagcut, tmp_path):
    branches = (mapped(dataset("MnistDataset"), ["image"], [], op) for op in ("Pad", "Crop"))
    tree = mapped(dataset("Concat", *branches), ["image"], ["x"], "Rescale")
    model = saved(tmp_path / "in.json", tree)

    assert column(dagcut, model, "x") == ["Pad", "Crop", "Rescale"]
    assert column(dagcut, model, "label") == []
    assert "3  Rescale {}" in dagcut("info", model, "--column", "x").stdout
    assert "it gives 'label', 'x'" in dagcut.fails("info", model, "--column", "image")
    unknown = saved(tmp_path / "unknown.json", mapped(dataset("TFRecordDataset"), [], [], "Pad"))
    assert "the first column" in dagcut.fails("info", unknown, "--column", "image")


def test_a_pipeline_that_would_be_too_deep_is_refused(dagcut, tmp_path):
    long = mapped(dataset("MnistDataset"), ["image"], [], *["Pad", "Crop"] * 300)
    arguments = ("--ops", "Pad", "-o", "out.json")
    assert "500 datasets" in dagcut.fails(
        "partition", saved(tmp_path / "in.json", long), *arguments
    )


def test_a_c_program_lists_a_column(tmp_path):
    source = """
    #include <dagcut/c/columns.h>
    static DagcutStatus show(void* left, const DagcutColumnStep* step, DagcutError* error) {
      printf("%.*s ", (int)step->op.size, step->op.data);
      return --*(int*)left ? DAGCUT_OK : dagcut_fail(error, "enough", "");
    }
    int main(void) {
      const char* names[] = {"label", "pixels", "none"};
      for (int i = 0; i < 3; ++i) {
        DagcutError error;
        int left = 3;
        const DagcutText path = dagcut_text("in.json"), column = dagcut_text(names[i]);
        puts(dagcut_list_column(path, column, show, &left, &error) < 0 ? error.message : "done");
      }
    }"""
    saved(tmp_path / "in.json", pipeline())
    flags = (f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldagcut-c", "-olist")
    subprocess.run(["gcc", "-xc", "-", *flags], input=source, text=True, cwd=tmp_path, check=True)

    assert subprocess.check_output(["./list"], text=True, cwd=tmp_path).splitlines() == [
        "OneHot done",
        "Decode Resize Rescale enough",
        "the pipeline gives no column 'none'",
    ]
