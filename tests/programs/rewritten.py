"""Six of the outside tf.data programs, as a user of graphdsl would write them.

Each has the name of its original, and reads the files that this wrote into `data`.
"""

import math
import string

import graphdsl as gd


def flax_imagenet_train(ops):
    def crop(jpeg, shape):
        corner, size, _ = ops.image.sample_distorted_bounding_box(
            shape, [[[0, 0, 1, 1]]], 1, 0.1, (3 / 4, 4 / 3), (0.08, 1), max_attempts=10
        )
        side = ops.cast(ops.cast(ops.math.reduce_min(shape[:2]), gd.float32) * 0.875, gd.int32)
        centred = ops.concat([(shape[:2] - side + 1) // 2, [side, side]], 0)
        is_whole = ops.math.reduce_all(size[:2] == shape[:2]) & (shape[2] == 3)
        window = ops.select(is_whole, centred, ops.concat([corner[:2], size[:2]], 0))
        return ops.image.decode_and_crop_jpeg(jpeg, window, channels=3)

    def augment(row):
        pixels = crop(row["image"], ops.image.extract_jpeg_shape(row["image"]))
        pixels = ops.image.resize(pixels, [32, 32], method="bicubic")
        pixels = ops.image.random_flip_left_right(pixels, seed=2)
        return row | {"image": (pixels - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]}

    features = {"image": gd.Fixed(gd.string), "label": gd.Fixed(gd.int64)}
    rows = ops.data.from_tfrecords("data").map(lambda each: ops.io.parse_features(each, features))
    return rows.cache().repeat().shuffle(64, seed=0).map(augment).batch(4, True).take(3)


def asr_log_mel(ops):
    alphabet = ops.lookup.static_table(list(string.ascii_lowercase + "' "), range(1, 29), 0)
    features = {"wav": gd.Fixed(gd.string), "text": gd.Fixed(gd.string)}

    def outside_a_band(size, most, seed):
        width = ops.random.uniform([], 0, most, gd.int32, seed=seed)
        places = ops.range(size) - ops.random.uniform([], 0, size - width, gd.int32, seed=seed + 1)
        return ops.cast((places < 0) | (places >= width), gd.float32)

    def featurize(record):
        row = ops.io.parse_features(record, features)
        samples = ops.audio.decode_wav(row["wav"], desired_channels=1).audio[:, 0]
        samples -= 0.97 * ops.pad(samples[:-1], [[1, 0]])
        power = abs(ops.signal.stft(samples, 400, 160, fft_length=512, pad_end=True)) ** 2
        weights = ops.signal.linear_to_mel_weight_matrix(40, 257, 16000, 80, 7600)
        logs = ops.math.log(power @ weights + 1e-6)
        scaled = (logs - ops.math.reduce_mean(logs, 0)) / (ops.math.reduce_std(logs, 0) + 1e-5)
        kept = outside_a_band(40, 8, 1) * outside_a_band(ops.shape(logs)[0], 4, 3)[:, None]
        ids = alphabet.lookup(ops.strings.unicode_split(ops.strings.lower(row["text"]), "UTF-8"))
        mfcc = ops.signal.mfccs_from_log_mel_spectrograms(logs)[:, :13]
        return {"ids": ids, "mel": scaled * kept, "mfcc": mfcc}

    clips = ops.data.from_tfrecords("data").map(featurize)
    return clips.bucket_by_sequence_length(lambda clip: ops.shape(clip["mel"])[0], [16], [3, 2])


def rlds_oxe_steps(ops):
    features = {
        "steps/action": gd.Fixed(gd.float32, [None, 7]),
        "steps/image": gd.Fixed(gd.string, [None]),
        "steps/is_last": gd.Fixed(gd.int64, [None]),
        "steps/language": gd.Fixed(gd.string, [None]),
    }

    def decode(step):
        step = {name.removeprefix("steps/"): value for name, value in step.items()}
        frame = ops.image.resize_with_pad(ops.image.decode_jpeg(step["image"], channels=3), 16, 16)
        return step | {"image": ops.cast(frame, gd.uint8), "is_last": step["is_last"] > 0}

    def triples(episode):
        steps = ops.data.from_tensor_slices(ops.io.parse_features(episode, features)).map(decode)
        windows = steps.window(3, shift=1, drop_remainder=True)
        return windows.flat_map(lambda window: ops.data.zip(window).batch(3))

    return ops.data.from_tfrecords("data").flat_map(triples).batch(4)


def bert_pairs(ops):
    bert = ops.text.bert_tokenizer("data/vocab.txt", lower_case=True)

    def encode(*texts):
        pieces = [bert.tokenize(text).merge_dims(-2, -1) for text in texts]
        ids, types = ops.text.combine_segments(ops.text.round_robin_trimmer(21).trim(pieces), 2, 3)
        ids, mask = ops.text.pad_model_inputs(ids, 24)
        return {"ids": ids, "mask": mask, "types": ops.text.pad_model_inputs(types, 24)[0]}

    first, second = (ops.data.from_text_lines(f"data/text{n}.txt") for n in (1, 2))
    return ops.data.zip(first, second).batch(6).map(encode)


def keras_structured_layers(ops):
    types = {"hours": gd.float32, "label": gd.int32}
    people = ops.data.from_csv("data/people.csv", types=types).batch(16)
    hours = gd.fit_moments(people.map(lambda row: row["hours"]), axis=None)
    known = {
        "education": gd.fit_vocabulary(people.map(lambda row: row["education"]), max_tokens=4),
        "children": gd.fit_vocabulary(people.map(lambda row: row["children"]), max_tokens=5),
    }

    def encode(row):
        hot = [ops.one_hot(each.lookup(row[name]), len(each)) for name, each in known.items()]
        return ops.concat([hours.normalize(row["hours"])[:, None], *hot], 1), row["label"]

    return people.map(encode)


def series_features(ops):
    def describe(day):
        angle, degrees = day["seconds"] * (math.tau / 86400), day["degrees"]
        deviation = ops.math.sqrt(ops.math.reduce_variance(degrees) + 1e-5)
        return {
            "day": ops.stack([ops.math.sin(angle), ops.math.cos(angle)], -1),
            "lagged": ops.roll(degrees, 1, 0),
            "scaled": (degrees - ops.math.reduce_mean(degrees)) / deviation,
            "spread": ops.math.reduce_std(ops.signal.frame(degrees, 6, 1, pad_end=True), 1),
            "wind": ops.math.atan2(day["north"], day["east"]),
        }

    return ops.data.from_csv("data/weather.csv", types=gd.float32).batch(24, True).map(describe)
