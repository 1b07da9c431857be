// The code editor. Edits are kept for each example and each link, so choosing another or reloading loses nothing.
import { javascript } from '@codemirror/lang-javascript';
import { syntaxHighlighting } from '@codemirror/language';
import { classHighlighter } from '@lezer/highlight';
import { basicSetup, EditorView } from 'codemirror';
import { recall, remember } from '../memory.js';

export class Editor {
  #view: EditorView | undefined;

  constructor(
    private readonly parent: HTMLElement,
    private readonly onRun: () => void,
  ) {}

  get code(): string {
    return this.#view?.state.doc.toString() ?? '';
  }

  /** As an edit, which can be undone. */
  set code(insert: string) {
    this.#view?.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert } });
  }

  /** Shows the edits that were made under this name, or else `original`. */
  open(name: string, original: string): void {
    const keydown = ({ key, ctrlKey, metaKey }: KeyboardEvent) => {
      const isRun = key === 'Enter' && (ctrlKey || metaKey);
      if (isRun) this.onRun();
      return isRun;
    };
    this.#view?.destroy();
    this.#view = new EditorView({
      parent: this.parent,
      doc: recall(`code ${name}`) ?? original,
      extensions: [
        EditorView.domEventHandlers({ keydown }),
        basicSetup,
        EditorView.lineWrapping,
        javascript(),
        syntaxHighlighting(classHighlighter),
        EditorView.contentAttributes.of({ 'aria-label': 'Code' }),
        EditorView.updateListener.of(({ docChanged }) => docChanged && remember(`code ${name}`, this.code)),
      ],
    });
  }
}
