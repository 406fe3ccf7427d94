"""Films, bursts and hand-built rigs: choosing frames, and turning them to face one way."""
