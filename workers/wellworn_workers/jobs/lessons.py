from datetime import timedelta

from wellworn_app.jobs.messages.lessons import EmbedLessons, LearnFromSession, MeasureLessons, SweepLessons
from wellworn_app.lessons import embedding, learning, measuring
from wellworn_workers.handlers import handles

learn_from_session = handles(LearnFromSession)(learning.learn)
measure_lessons = handles(MeasureLessons)(measuring.measure)
embed_lessons = handles(EmbedLessons)(embedding.embed_waiting)
sweep_lessons = handles(SweepLessons, every=timedelta(minutes=30), at_start=True)(embedding.embed_waiting)
