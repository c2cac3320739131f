import { useState } from "preact/hooks";

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** Reorders cards in a grid by dragging a handle onto another card, or by the arrow keys on it. */
export function useCardOrder(count: number, move: (from: number, to: number) => Promise<void>) {
  const [drag, setDrag] = useState<{ from: number; to: number }>();

  function handleProps(index: number) {
    return {
      async onKeyDown(event: KeyboardEvent) {
        const step = STEPS[event.key];
        if (step === undefined) return;
        event.preventDefault();
        if (index + step < 0 || index + step >= count) return;
        const handle = event.currentTarget as HTMLElement;
        await move(index, index + step);
        // An element loses the focus when it is moved, which it has been by then.
        setTimeout(() => document.activeElement === document.body && handle.focus());
      },
      onPointerDown(event: PointerEvent) {
        if (event.button !== 0) return;
        (event.currentTarget as Element).setPointerCapture(event.pointerId);
        setDrag({ from: index, to: index });
      },
      onPointerMove({ clientX, clientY }: PointerEvent) {
        const card = drag && document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>("[data-index]");
        if (card && Number(card.dataset.index) !== drag.to) setDrag({ ...drag, to: Number(card.dataset.index) });
      },
      onPointerUp() {
        if (drag && drag.to !== drag.from) move(drag.from, drag.to);
      },
      onLostPointerCapture: () => setDrag(undefined),
    };
  }

  function cardProps(index: number) {
    const role = index === drag?.from ? "dragged" : index === drag?.to ? "target" : undefined;
    return { "data-index": index, "data-drag": role };
  }

  return { handleProps, cardProps };
}

export type CardOrder = ReturnType<typeof useCardOrder>;
