"""Trains a model from questions and answers. The same command resumes an interrupted run.

python -m glt_tf.train --flagfile=configs/closure.flags [--model_dir=DIR] [--data_dir=DIR]
"""

from typing import Any

from absl import flags

from glt_tf import cli
from glt_tf.models.config import (
    ARCHITECTURES,
    CANConfig,
    EncDecConfig,
    GLTConfig,
    TransformerConfig,
)
from glt_tf.training.cluster import STRATEGIES
from glt_tf.training.settings import DataSettings, TrainSettings

# Each field of these becomes a flag, with the field's default.
_HELP: dict[type, dict[str, str]] = {
    DataSettings: {
        "data_dir": "The CLEVR folder, or bAbI's folder or archive. CLEVR is generated without.",
        "questions": "A file of training questions, in place of CLEVR's or beside bAbI's.",
        "scenes": "Their scene graphs, in place of those in --data_dir.",
        "features": "An HDF5 feature file for the training images, in place of scene graphs.",
        "validation_size": "How many questions are held out to choose the best checkpoint.",
        "stop_words": "Words dropped before parsing.",
        "pictured_scenes": "Scene files to generate questions about, in place of random scenes.",
        "pictured_features": "A feature file for each. The model sees these, not the scenes.",
        "task": "clevr, humans, arithmetic, babi or ibabi.",
        "arithmetic_split": "easy, operation or length.",
        "mix_questions": "A file of questions to oversample into the others.",
        "mix_scenes": "Their scene graphs.",
        "mix_share": "Their share of the examples.",
        "story_tasks": "The bAbI or ibAbI tasks to train on together, as in 1,4. By default all.",
        "generated_stories": "How many generated questions bAbI's task 3 gets beside its own.",
        "ibabi_problems": "How many training problems each ibAbI task has.",
        "ratio": "The share of them that is ambiguous.",
    },
    GLTConfig: {
        "hidden_size": "H, the size of the model's vectors.",
        "activation": "The chart's non-linearity: relu or gelu.",
        "norm_widths": "How many span widths have their own layer norm parameters.",
        "attention_heads": "Heads of the object Transformer layer; 0 leaves the layer out.",
        "head_size": "The size of the answer head's hidden layer.",
        "head_activation": "The answer head's non-linearity: gelu or tanh.",
        "head_counts": "Whether the head sees how many objects the root and its children denote.",
        "position_size": "How many of an object's last numbers only VISUAL sees, not words.",
        "modules": "The modules in use.",
        "visual_anchor": "The child whose objects VISUAL relates others to: right or left.",
        "contextual_inputs": "Whether a self-attention layer reads the words before the chart.",
        "span_encoder": "chart composes each span's vector from its parts; bilstm reads its words.",
        "scene_context": "Compare objects with each other first, as superlatives need.",
        "asks_back": "Make the model ask which object is meant, unless it is told not to.",
    },
    TransformerConfig: {
        "transformer_layers": "The Transformer baseline's depth.",
        "transformer_heads": "Its attention heads.",
    },
    CANConfig: {
        "hops": "CAN's layers between sentences that share words. The paper's model has 0.",
        "max_sentences": "How many of a story's last sentences are read.",
    },
    EncDecConfig: {"read_feedback": "Whether EncDec sees the user's reply."},
    TrainSettings: {
        "seed": "Decides the initial weights, the data and the noise.",
        "init_from": "Start from this model's weights. Its architecture and stop words are used.",
        "max_examples": "How many questions to train on, counting repeats.",
        "batch_size": "Questions in each step.",
        "learning_rate": "AdamW's peak learning rate.",
        "warmup_steps": "Steps over which the learning rate rises from zero.",
        "decay_fraction": "The last part of the first stage, where the learning rate decays.",
        "weight_decay": "AdamW's weight decay.",
        "beta_2": "AdamW's second-moment decay.",
        "clip_norm": "The largest global gradient norm.",
        "average_decay": "Decay of the weight average that is validated and kept; 0 for none.",
        "dropout": "Dropout; in GLT, on every span's vector.",
        "attach_fraction": "The last part of the run, in which phrases learn to attach low.",
        "attach_learning_rate": "That stage's peak learning rate.",
        "attach_split_noise": "The scale of that stage's Gumbel noise on split scores.",
        "right_branching": "The weight of that stage's loss on splits after the first word.",
        "group_modifiers": "That loss lets optional words, such as adjectives, join the next.",
        "curriculum_start": "The most words, or story sentences, at first; 0 for no limit.",
        "curriculum_accuracy": "The training accuracy at which one more word is allowed.",
        "curriculum_patience": "The steps after which one more word is allowed anyway.",
        "validate_every": "Steps between validations.",
        "keep_best_from": "The part of the run after which earlier checkpoints no longer compete.",
        "attach_dropout": "The least dropout in the attachment stage.",
        "attach_ramp": "The part of that stage over which its loss and noise are phased in.",
        "milestones": "STEP:ACCURACY pairs. A run that misses one on validation starts anew.",
        "adapt_steps": "Lets init_from take other objects, whose embedding learns alone this long.",
        "word_vectors": "A GloVe-format file or hf:OWNER/MODEL, to place init_from's new words.",
        "calibrate": "Scale the kept weights' confidence to fit the validation questions.",
        "muon": "Update weight matrices by Muon, in place of AdamW.",
        "max_restarts": "After this many restarts a run goes on whatever its accuracy.",
    },
}

FLAGS = flags.FlagValues()
flags.DEFINE_string("model_dir", None, "The run folder. The bundled flag files name one.", FLAGS)
flags.DEFINE_bool("mixed_precision", False, "Compute the chart in bfloat16 (xla or graph).", FLAGS)
flags.DEFINE_enum("architecture", "glt", list(ARCHITECTURES), "The kind of model.", FLAGS)
flags.DEFINE_enum(
    "distribute", "auto", STRATEGIES, "auto follows TF_CONFIG, and uses every GPU.", FLAGS
)
cli.define_backend_flag(FLAGS)
cli.define_fields(FLAGS, _HELP)


def from_flags(group: type) -> Any:
    return cli.from_flags(FLAGS, group)


def main() -> None:
    from glt_tf.training.run import train

    cli.require(FLAGS, "model_dir")
    progress = train(
        FLAGS.model_dir,
        from_flags(ARCHITECTURES[FLAGS.architecture]),
        from_flags(TrainSettings),
        from_flags(DataSettings),
        backend=FLAGS.backend,
        mixed_precision=FLAGS.mixed_precision,
        distribute=FLAGS.distribute,
    )
    print(
        f"The run finished in {progress.seconds / 60:.1f} minutes. Its best validation accuracy is "
        f"{progress.best_accuracy:.2%}, from step {progress.best_step}.\n"
        f"Use it with --model={FLAGS.model_dir}"
    )


if __name__ == "__main__":
    cli.run(main, FLAGS, __doc__)
